//! Finds secrets, personal data and internal markers in text; masks them; fingerprints them.
//!
//! Nothing here does I/O, compiles a pattern, or takes more than linear time.

mod arguments;
mod assigned;
mod bytes;
mod colours;
mod commands;
pub mod describe;
mod documents;
mod email;
mod encoded;
mod fields;
mod fingerprinter;
mod hit;
mod infixed;
mod keys;
mod known;
mod lines;
mod markers;
mod mask;
mod names;
mod numbers;
mod prose;
mod providers;
mod scan;
pub mod test_code;
mod value;
pub mod vendors;
mod web;

pub use documents::{DocumentHashes, Documents};
pub use fields::secret_fields;
pub use fingerprinter::Fingerprinter;
pub use hit::Hit;
pub use known::KnownValues;
pub use lines::{Line, tagged_lines};
pub use mask::{EventValues, Masker, mask_ranges};
pub use names::is_secret_name;
pub use scan::{Scanner, has_mask, mask_digits};
pub use value::is_plain_word;
pub use web::is_secret_cookie;

#[cfg(test)]
mod tests;

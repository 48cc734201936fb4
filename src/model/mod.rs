//! The data that every other module shares. It imports none of them, and does no I/O.

mod call;
mod client;
mod effect;
mod finding;
mod fingerprint;
mod gap;
mod ids;
pub mod json_escape;
pub mod optional_text;
pub mod path;
pub mod printable;
mod provenance;
mod record;
mod reported;
mod rule;
mod saving;
mod seen_secret;
mod session_paths;
mod spending;
mod step;

pub use call::*;
pub use client::*;
pub use effect::*;
pub use finding::*;
pub use fingerprint::*;
pub use gap::*;
pub use ids::*;
pub use path::AbsPath;
pub use provenance::*;
pub use record::*;
pub use reported::*;
pub use rule::*;
pub use saving::*;
pub use seen_secret::*;
pub use session_paths::*;
pub use spending::*;
pub use step::*;

/// For `skip_serializing_if`: a record leaves out a field that has its default value.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// "1 call", "2 calls"
pub fn count(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Declares a fieldless enum whose variants have one name each, in JSON, in messages and on the command line.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)+
        }

        #[allow(dead_code, reason = "not every enum needs every helper")]
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }

            /// The variant of this name, in any letter case.
            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name().eq_ignore_ascii_case(name))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named_enum;

//! The `pd` binary.

fn main() -> std::process::ExitCode {
    // A release sets `crt-static` only for this crate, so the library cannot tell whether the binary is static.
    if cfg!(target_feature = "crt-static") {
        pd::use_built_in_name_services();
    }
    pd::cli::main()
}

//! The `pd` binary.

fn main() -> std::process::ExitCode {
    // A release links only this crate statically, so the library cannot make this test.
    if cfg!(target_feature = "crt-static") {
        pd::use_built_in_name_services();
    }
    pd::cli::main()
}

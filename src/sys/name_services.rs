//! How a statically linked glibc looks up hosts and users.

/// Keeps glibc from loading the modules that `/etc/nsswitch.conf` names. They belong to the machine's own version of
/// glibc, and can crash another. Hosts then come from `/etc/hosts` and DNS, and users from `/etc/passwd`.
#[allow(unsafe_code, reason = "only glibc's own function does this")]
pub fn use_built_in_name_services() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: both strings end in a NUL, and last as long as the program.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

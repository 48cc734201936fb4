//! real_client

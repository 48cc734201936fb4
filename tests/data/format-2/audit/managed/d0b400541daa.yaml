locked: permission_bypass.remote_code

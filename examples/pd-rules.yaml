# Never read .env, never touch admin/, ask before writing config.
# Paths are written as in .gitignore, from the project's root. They bind every tool, the shell included.
protect:
  - paths: [.env, .env.local, .env.*.local, .env.development, .env.staging, .env.production]
    access: read
    verdict: deny
    reason: It holds secrets. The names of the variables are in .env.example.

  - paths: [admin/]
    verdict: deny
    reason: Only people work in admin/.

  - paths: [config/]
    access: write
    verdict: ask
    reason: Changes to the configuration need a person's consent.

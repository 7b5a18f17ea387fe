//! This is the `org-mcp` program. All of its code is in the library's `bridge` module.

fn main() -> std::process::ExitCode {
    org_mcp::bridge::main()
}

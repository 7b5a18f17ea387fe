//! The `org-mcp` command.

fn main() -> std::process::ExitCode {
    org_mcp::bridge::main()
}

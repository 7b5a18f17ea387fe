//! Resolving the symbolic links in a file name.

use std::os::unix::fs::symlink;

use org_mcp::workspace::allowed::*;

#[test]
fn a_true_name_resolves_what_exists_and_keeps_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    std::fs::create_dir(root.join("real")).unwrap();
    symlink("real", root.join("link")).unwrap();
    symlink("nowhere", root.join("broken")).unwrap();
    for (given, expected) in [
        ("link", Some("real")),
        ("link/new/./n.org", Some("real/new/n.org")),
        ("link/../n.org", Some("n.org")),
        ("new/../n.org", None),
        ("broken", None),
        ("broken/new/n.org", None),
        (&"a/".repeat(60_000), None),
    ] {
        assert_eq!(true_name(&root.join(given)), expected.map(|name| root.join(name)));
    }
}

//! A save keeps a file's owner and attributes, and works in a folder with few permissions.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;

use serde_json::json;

use crate::support::calls::edit;
use crate::support::{BRIDGE, Client, Notes, ROOT, code, skip};

/// When the tests run as root, the server runs with this user and group ID.
const USER: u32 = 54_321;
const OTHER_USER: u32 = 54_322;
const NOTE: &str = "* A\nx\n";

fn is_root() -> bool {
    // SAFETY: this system call has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

fn owner(path: &str) -> (u32, u32) {
    let metadata = fs::metadata(path).unwrap();
    (metadata.uid(), metadata.gid())
}

fn inode(path: &str) -> u64 {
    fs::metadata(path).unwrap().ino()
}

/// Edits the note `name`, undoes the edit, and runs `check` after each of the two saves.
fn edit_and_undo(notes: &Notes, client: &mut Client, name: &str, check: impl Fn()) {
    let reply = client.ok("org-edit-body", edit(&notes.uri(name, "A"), "x", "longer"));
    assert_eq!(notes.read(name), "* A\nlonger\n");
    check();
    client.ok("org-undo", json!({"change": reply["change"]}));
    assert_eq!(notes.read(name), NOTE);
    check();
}

/// Starts a server that file permissions apply to. Under root it runs as [`USER`], who is given the
/// whole home and a copy of org-mcp. Returns `None` if that user cannot run Emacs.
fn unprivileged(notes: &Notes) -> Option<Client> {
    if !is_root() {
        return Some(notes.client());
    }
    let as_user = |program: &Path| {
        let mut command = notes.command(program);
        command.uid(USER).gid(USER);
        command
    };
    let copy = |from: &Path, folder: &str| {
        let folder = notes.home.join(folder);
        fs::create_dir_all(&folder).unwrap();
        let to = folder.join(from.file_name().unwrap());
        // `cp` makes the copy. If this process wrote it, a fork in another test could inherit the
        // open file, and the system would refuse to run it.
        assert!(notes.command("cp").arg("-p").args([from, &to]).status().unwrap().success());
        to
    };
    let library = format!("liborg_mcp{}", std::env::consts::DLL_SUFFIX);
    let module = copy(&std::env::current_exe().unwrap().with_file_name(library), "lib/org-mcp");
    let program = copy(BRIDGE.as_ref(), "bin");
    for entry in fs::read_dir(Path::new(ROOT).join("lisp")).unwrap() {
        copy(&entry.unwrap().path(), "share/org-mcp/lisp");
    }
    for entry in walkdir::WalkDir::new(&notes.home) {
        chown(entry.unwrap().path(), Some(USER), Some(USER)).unwrap();
    }
    let version = as_user(&crate::support::emacs_program()).arg("--version").output();
    if !version.is_ok_and(|output| output.status.success()) {
        skip("only root can run this Emacs");
        return None;
    }
    let mut command = as_user(&program);
    command.env("ORG_MCP_MODULE", module).args(["--headless", "--allow"]).arg(&notes.dir);
    Some(Client::start(command))
}

#[test]
fn extended_attributes_stay() {
    let notes = Notes::new(&[("n.org", NOTE)]);
    let path = notes.path("n.org");
    if let Err(error) = xattr::set(&path, "user.xdg.tags", b"red\0\xff") {
        return skip(&format!("this file system has no extended attributes: {error}"));
    }
    // While the old file is open, no new file can be given its inode.
    let old = fs::File::open(&path).unwrap();
    edit_and_undo(&notes, &mut notes.client(), "n.org", || {
        assert_eq!(xattr::get(&path, "user.xdg.tags").unwrap().unwrap(), b"red\0\xff");
        assert_ne!(inode(&path), old.metadata().unwrap().ino(), "the save is still a rename");
    });
}

/// Returns an ACL that lets `user` read and write, in the form in which Linux stores it.
fn acl(user: u32) -> Vec<u8> {
    let (owner, named, group, mask, others, no_id) = (1_u16, 2, 4, 16, 32, u32::MAX);
    let entries = [
        (owner, 6_u16, no_id),
        (named, 6, user),
        (group, 0, no_id),
        (mask, 6, no_id),
        (others, 0, no_id),
    ];
    let mut bytes = 2_u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        bytes.extend(tag.to_le_bytes());
        bytes.extend(permissions.to_le_bytes());
        bytes.extend(id.to_le_bytes());
    }
    bytes
}

#[test]
fn an_acl_stays_and_none_is_inherited() {
    const ACCESS: &str = "system.posix_acl_access";
    let notes = Notes::new(&[("shared.org", NOTE), ("private.org", NOTE)]);
    if let Err(error) = xattr::set(notes.path("shared.org"), ACCESS, &acl(USER)) {
        return skip(&format!("this file system has no POSIX ACLs: {error}"));
    }
    xattr::set(&notes.dir, "system.posix_acl_default", &acl(OTHER_USER)).unwrap();
    let mut client = notes.client();
    for (name, expected) in [("shared.org", Some(acl(USER))), ("private.org", None)] {
        edit_and_undo(&notes, &mut client, name, || {
            assert_eq!(xattr::get(notes.path(name), ACCESS).unwrap(), expected, "{name}");
        });
    }
}

#[test]
fn another_owner_or_group_stays() {
    if !is_root() {
        return skip("only root can make a file of another user");
    }
    let notes = Notes::new(&[("n.org", NOTE)]);
    let path = notes.path("n.org");
    chmod(&path, 0o666);
    for mut client in [unprivileged(&notes), Some(notes.client())].into_iter().flatten() {
        for (user, group) in [(OTHER_USER, USER), (USER, OTHER_USER)] {
            chown(&path, Some(user), Some(group)).unwrap();
            edit_and_undo(&notes, &mut client, "n.org", || {
                assert_eq!(owner(&path), (user, group));
                assert_eq!(notes.snapshot().len(), 1, "no temporary file is left");
            });
        }
    }
}

#[test]
fn a_folder_need_not_be_writable_or_readable() {
    let notes = Notes::new(&[("folder/n.org", NOTE)]);
    let Some(mut client) = unprivileged(&notes) else { return };
    for mode in [0o500, 0o300, 0o100] {
        chmod(notes.path("folder"), mode);
        edit_and_undo(&notes, &mut client, "folder/n.org", || {});
        chmod(notes.path("folder"), 0o700);
        assert_eq!(notes.snapshot().len(), 1, "no temporary file is left in mode {mode:o}");
    }
}

#[test]
fn a_file_that_only_its_owner_may_write_is_refused() {
    if !is_root() {
        return skip("only root can make a file of another user");
    }
    let notes = Notes::new(&[("n.org", NOTE)]);
    let Some(mut client) = unprivileged(&notes) else { return };
    chown(notes.path("n.org"), Some(OTHER_USER), Some(OTHER_USER)).unwrap();
    chmod(notes.path("n.org"), 0o644);
    let reply = client.edit(&notes.uri("n.org", "A"), "x", "y");
    assert!(matches!(code(&reply), "READ_ONLY" | "WRITE_FAILED"), "{reply}");
    assert_eq!(notes.read("n.org"), NOTE);
}

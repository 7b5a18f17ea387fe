//! Images come as image content, and no symbolic link opens a closed file as an attachment.

use std::os::unix::fs::symlink;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::Notes;

#[test]
fn images_follow_the_result_in_order_up_to_the_limit() {
    let notes = Notes::new(&[("n.md", "text\n")]);
    let large = Vec::from_iter(b"\x89PNG".iter().copied().chain((0..=255).cycle().take(2 << 20)));
    notes.write("img/a.PNG", &large);
    notes.write("b.jpg", b"\xff\xd8\xff");
    let mut client = notes.client_with_flags("", &["--attachments", "png", "--attachments", "jpg"]);
    let id =
        client.send_call("org-read", json!({"uris": ["![[a.PNG]]", "n.md", "img/a.PNG", "b.jpg"]}));
    let result = client.response(id)["result"].take();

    let items = &result["structuredContent"]["items"];
    assert_eq!(items[0], json!({"uri": "img/a.PNG", "title": "a.PNG", "image": "image/png"}));
    assert_eq!(items[1]["content"], "text");
    assert_eq!(items[2]["error"]["code"], "LIMIT_EXCEEDED");
    let [_, png, jpeg] = result["content"].as_array().unwrap().as_slice() else {
        panic!("{items}")
    };
    assert!(BASE64_STANDARD.decode(png["data"].as_str().unwrap()).unwrap() == large);
    assert_eq!(*jpeg, json!({"type": "image", "data": "/9j/", "mimeType": "image/jpeg"}));
}

#[test]
fn a_symbolic_link_opens_nothing_that_is_closed() {
    let closed = ["../outside.txt", "diary/d.txt", "private.md", ".git/config.txt"];
    let notes = Notes::new(&closed.map(|name| (name, "quokka #private\n")));
    notes.write("open.txt", "wombat");
    let mut uris = Vec::new();
    for (nth, target) in closed.iter().chain(&["open.txt"]).enumerate() {
        uris.push(format!("{nth}.txt"));
        symlink(target, notes.path(&uris[nth])).unwrap();
    }
    let flags = ["--attachments", "txt", "--hide", "diary", "--hide", ":private:"];
    let result = notes.client_with_flags("", &flags).ok("org-read", json!({"uris": uris}));
    assert!(!result.to_string().contains("quokka"), "{result}");
    assert_eq!(result["items"][4]["content"], "wombat");
}

//! Once a client has connected, an idle Emacs loads what its first write would have to load.

use serde_json::json;

use crate::support::{Notes, eventually};

const LOADED: &str = "(vconcat (sort (mapcar #'symbol-name features) #'string<))";

#[test]
fn an_idle_emacs_loads_only_what_org_would_and_runs_no_hook() {
    let notes = Notes::new(&[("n.org", "* A\nx\n")]);
    // emacsclient loads pp, to print its first answer.
    let init = "(require 'pp) (defvar test-hooks 0)
        (add-hook 'org-mode-hook (lambda () (setq test-hooks (1+ test-hooks))))";
    let emacs = notes.emacs(init);
    assert_eq!(emacs.eval("org-mcp--preload-timer"), json!(null));
    let hooks = emacs.eval("test-hooks");

    let mut client = notes.socket_client();
    let finished = "(and org-mcp--clients (not org-mcp--preload-timer))";
    eventually("all is loaded", || emacs.eval(finished) == true);
    assert_eq!(emacs.eval("test-hooks"), hooks);
    assert_eq!(emacs.eval("(seq-every-p #'featurep org-modules)"), true);
    let preloaded = emacs.eval(LOADED);
    assert_eq!(client.edit("org-headline://n.org#A", "x", "y")["saved"], true);
    drop((client, emacs));

    let by_org = notes.emacs(init).eval(&format!("(with-temp-buffer (org-mode)) {LOADED}"));
    let is_extra = |feature: &&_| !by_org.as_array().unwrap().contains(feature);
    let extra = Vec::from_iter(preloaded.as_array().unwrap().iter().filter(is_extra));
    assert!(extra.is_empty(), "{extra:?}");
}

#[test]
fn nothing_is_loaded_while_the_user_types() {
    let notes = Notes::new(&[]);
    let emacs = notes.emacs(
        "(defvar test-steps 0) (advice-add 'current-idle-time :override #'ignore)
         (advice-add 'org-mcp--preload-step :after (lambda (_) (setq test-steps (1+ test-steps))))
         (setq org-modules '(org-ctags) org-modules-loaded nil)",
    );
    let _client = notes.socket_client();
    eventually("it has looked twice", || emacs.eval("(> test-steps 1)") == true);
    assert_eq!(emacs.eval("(featurep 'org-ctags)"), json!(null));
    emacs.eval("(org-mcp-disable)");
    assert_eq!(emacs.eval("org-mcp--preload-timer"), json!(null));
}

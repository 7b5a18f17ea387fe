//! This module runs the user's Emacs in a pseudo-terminal, and presses real keys in it.
//!
//! Prompts, recursive edits and the command loop behave there as they do for a person. In a daemon
//! without a frame they do not.

use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::ptr::null_mut;

use super::{Emacs, Notes, emacs_program, init, signal_file};

/// This key, `C-^`, is sent after each run of keys. Emacs signals when it has read that far.
const END_OF_KEYS: u8 = 0x1e;

/// A terminal answers every question that an [`Emacs`] does, even while it shows a prompt.
pub struct Terminal<'a> {
    emacs: Emacs<'a>,
    keyboard: File,
}

impl Notes {
    pub fn terminal(&self, init: &str) -> Terminal<'_> {
        let (keyboard, device) = open_pty();
        // The output must be read, or Emacs would block once the terminal's buffer is full.
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || std::io::copy(&mut screen, &mut std::io::sink()));

        let mut command = self.command(emacs_program());
        command.arg("-nw").env("TERM", "vt100");
        command
            .stdin(device.try_clone().unwrap())
            .stdout(device.try_clone().unwrap())
            .stderr(device);
        // SAFETY: both calls are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                if libc::setsid() < 0 || libc::ioctl(0, libc::TIOCSCTTY as _, 0) < 0 {
                    return Err(std::io::Error::last_os_error());
                }
                Ok(())
            });
        }
        // A special event is handled wherever Emacs reads input, and no command sees it.
        let init = format!(
            "{} (define-key special-event-map [{END_OF_KEYS}] (lambda () (interactive) {})) {init}",
            init::load("terminal"),
            signal_file("keys-read")
        );
        Terminal { emacs: self.start_emacs(command, &init), keyboard }
    }
}

impl Terminal<'_> {
    /// Presses `keys`, written as for `kbd`, and waits until Emacs wants more input.
    /// `C-g` cannot be among them, because it discards the input that is waiting.
    pub fn press(&self, keys: &str) {
        let bytes: Vec<u8> =
            keys.split_whitespace().flat_map(key_bytes).chain([END_OF_KEYS]).collect();
        (&self.keyboard).write_all(&bytes).unwrap();
        self.emacs.notes.await_signal("keys-read");
    }

    /// Opens the note `name` as the user does, and puts point after the first `text` in it.
    pub fn go_to(&self, name: &str, text: &str) {
        self.press(&format!("C-x C-f ~/notes/{name} RET M-< C-s {text} RET"));
    }
}

impl<'a> std::ops::Deref for Terminal<'a> {
    type Target = Emacs<'a>;

    fn deref(&self) -> &Emacs<'a> {
        &self.emacs
    }
}

/// Returns the bytes that a terminal sends for one key, or for a word that is typed literally.
fn key_bytes(key: &str) -> Vec<u8> {
    match key.as_bytes() {
        b"RET" => vec![b'\r'],
        b"SPC" => vec![b' '],
        [b'C', b'-', letter] => vec![letter & 0x1f],
        [b'M', b'-', letter] => vec![0x1b, *letter],
        word => word.to_vec(),
    }
}

/// Opens a pseudo-terminal, and returns the test's end and the device for Emacs.
fn open_pty() -> (File, File) {
    let (mut ours, mut device) = (0, 0);
    let mut size = libc::winsize { ws_row: 50, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid or null, and each new descriptor gets one owner.
    unsafe {
        let status = libc::openpty(&mut ours, &mut device, null_mut(), null_mut(), &raw mut size);
        assert_eq!(status, 0, "{}", std::io::Error::last_os_error());
        for descriptor in [ours, device] {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
        (File::from_raw_fd(ours), File::from_raw_fd(device))
    }
}

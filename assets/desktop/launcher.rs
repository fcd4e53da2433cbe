//! Opens the window on Windows with no console behind it.
//!
//! `headscope.exe` is a console program, so that a shell waits for its commands and shows what they print. Started from
//! Explorer it would get a console of its own. This one, which `scripts/package.py` compiles, starts it without.

#![windows_subsystem = "windows"]

use std::ffi::c_void;
use std::os::windows::process::CommandExt;
use std::process::{Command, Output};
use std::{env, io, ptr};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;
const MB_ICONERROR: u32 = 0x10;

#[link(name = "user32")]
unsafe extern "system" {
    fn MessageBoxW(owner: *mut c_void, text: *const u16, caption: *const u16, kind: u32) -> i32;
}

fn run() -> io::Result<Output> {
    let program = env::current_exe()?.with_file_name("headscope.exe");
    Command::new(program).args(env::args_os().skip(1)).creation_flags(CREATE_NO_WINDOW).output()
}

fn main() {
    let failure = match run() {
        Ok(output) if output.status.success() => return,
        Ok(output) => format!("Headscope ended with {}.\n\n{}", output.status, String::from_utf8_lossy(&output.stderr)),
        Err(error) => format!("Cannot start headscope.exe, which must be in this folder: {error}"),
    };
    let [text, caption] = [&failure, "Headscope"].map(|text| Vec::from_iter(text.encode_utf16().chain([0])));
    // SAFETY: both strings end in a zero, and outlive the call.
    unsafe { MessageBoxW(ptr::null_mut(), text.as_ptr(), caption.as_ptr(), MB_ICONERROR) };
}

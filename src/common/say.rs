//! Messages to the user: on standard error, unless something listens on this thread.

use std::cell::RefCell;
use std::io::Write;

type Listener = Box<dyn Fn(String)>;

thread_local! {
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
}

/// Says one line, written as for `format!`.
macro_rules! say {
    ($($message:tt)*) => {
        $crate::common::say::line(format!($($message)*))
    };
}

pub fn line(message: String) {
    LISTENER.with_borrow(|listener| match listener {
        Some(listener) => listener(message),
        // `eprintln!` would panic once the reader has gone, as after `2>&1 | head`, and so end a long run.
        None => drop(std::io::stderr().write_all((message + "\n").as_bytes())),
    });
}

/// From now on, `listener` gets all that is said on this thread.
#[cfg(feature = "python")]
pub fn redirect(listener: impl Fn(String) + 'static) {
    LISTENER.set(Some(Box::new(listener)));
}

//! Messages on standard error.

/// Writes a line to standard error. `eprintln!` would panic once the reader has gone, as after `2>&1 | head`,
/// and so end a long run for the sake of a message.
macro_rules! say {
    ($($message:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($message)*)));
    }};
}

//! What the binary and the Python module each add to the library: the bundled models' bytes, and the process's settings.
//!
//! A program that only uses the library gets neither.

use headscope::BundledModel;

#[cfg(feature = "bundled")]
macro_rules! bundle {
    ($name:literal, $description:literal) => {
        bundle!("", $name, $description, "README.md" "config.json" "model.safetensors" "source.spm" "target.spm" "tokenizer_config.json" "training.json" "vocab.json")
    };
    ($folder:literal, $name:literal, $description:literal, $($file:literal)*) => {
        BundledModel {
            name: $name,
            description: $description,
            files: &[$(($file, include_bytes!(concat!("../models/", $folder, $name, "/", $file)))),*],
        }
    };
}

#[cfg(feature = "bundled")]
pub static MODELS: &[BundledModel] = &[
    bundle!("zh-en", "Chinese to English, a Transformer on subwords"),
    bundle!("fi-en-char", "Finnish to English, a Transformer on characters"),
    bundle!("fi-en-char-d7", "Finnish to English, an LSTM on characters"),
    bundle!("fi-en-char-d7-word", "The same, trained with word-level attention"),
    bundle!("fi-en-char-d4", "On characters, with a shallower encoder"),
    bundle!("fi-en-bpe-d7", "Finnish to English, an LSTM on subwords"),
    bundle!("fi-en-bpe-d7-word", "The same, trained with word-level attention"),
];
#[cfg(not(feature = "bundled"))]
pub static MODELS: &[BundledModel] = &[];

#[cfg(feature = "bundled")]
pub static ANNOTATORS: &[BundledModel] = &[
    bundle!("annotators/", "en", "English: tags, dependencies and trees", "annotator.json" "weights.gz"),
    bundle!("annotators/", "fi", "Finnish: tags and features", "annotator.json" "weights.gz"),
];
#[cfg(not(feature = "bundled"))]
pub static ANNOTATORS: &[BundledModel] = &[];

/// # Safety
///
/// No other thread may be using the environment, or mimalloc.
pub unsafe fn configure() {
    // The work is already spread over our own threads. candle's would spin beside them, and ignore --threads.
    // SAFETY: the caller's promise.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", "1") };
    // mimalloc keeps freed memory for a second, which adds a tenth to the peak.
    const PURGE_DELAY_MS: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: as above.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY_MS, 100) };
}

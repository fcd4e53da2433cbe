//! Masks each head in turn, and prints the translations that change.
//!
//!     cargo run --release --example mask_a_head [MODEL [SENTENCE]]

use headscope::Model;

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().unwrap_or_else(|| "models/zh-en".to_owned());
    let source = arguments.next().unwrap_or_else(|| "她给母亲写了一封长信。".to_owned());

    let model = Model::open(&name)?;
    let full = model.translate(&[&source], "")?;
    println!("no mask\t{}", full[0]);
    for head in model.heads() {
        let masked = model.translate(&[&source], &head)?;
        if masked != full {
            println!("{head}\t{}", masked[0]);
        }
    }
    Ok(())
}

//! Refuses a model that would not fit in memory, before the system would have to end the program.

use anyhow::{Context, Result, ensure};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Takes the place of what the system reports, as for one who is willing to swap.
const STATED_MEMORY: &str = "HEADSCOPE_MEMORY_GB";
/// The tokenizer, the keys and values and the recordings take about this share more than the weights.
const WORKING_SHARE: f64 = 0.1;
/// Asking the system would slow the opening of a model smaller than this.
const SURELY_FREE: f64 = 100e6;

pub fn ensure_room_for(weight_bytes: u64) -> Result<()> {
    let needed = weight_bytes as f64 * (1.0 + WORKING_SHARE);
    let available = match stated()? {
        Some(stated) => stated,
        None if needed < SURELY_FREE => return Ok(()),
        None => available().map_or(f64::INFINITY, |bytes| bytes as f64),
    };
    ensure!(
        needed <= available,
        "it needs about {} of memory, and {} is available: close other programs or choose a smaller model \
         (to try anyway, set {STATED_MEMORY} to more than it needs)",
        size(needed),
        size(available)
    );
    Ok(())
}

fn stated() -> Result<Option<f64>> {
    let Some(text) = std::env::var(STATED_MEMORY).ok().filter(|text| !text.is_empty()) else { return Ok(None) };
    let gigabytes = text.trim().parse::<f64>().ok().filter(|&gigabytes| gigabytes > 0.0);
    Ok(Some(1e9 * gigabytes.with_context(|| format!("{STATED_MEMORY} must be a number above 0, not {text}"))?))
}

/// The least that the machine, a container or a cluster's job leaves. `None` where the system does not tell.
fn available() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let own_limits = sysinfo::get_current_pid().ok().and_then(|id| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, ProcessRefreshKind::nothing());
        system.process(id)?.cgroup_limits()
    });
    let on_machine = Some(system.available_memory()).filter(|&bytes| bytes > 0)?;
    // A cgroup's own figure of free memory leaves out cached files, which give way when memory is wanted.
    let in_cgroup =
        own_limits.or_else(|| system.cgroup_limits()).map(|limits| limits.total_memory.saturating_sub(limits.rss));
    Some(in_cgroup.map_or(on_machine, |bytes| bytes.min(on_machine)))
}

fn size(bytes: f64) -> String {
    if bytes < 1e9 { format!("{:.0} MB", bytes / 1e6) } else { format!("{:.1} GB", bytes / 1e9) }
}

//! Which of many narrow rows or columns get a number.

/// Every how many are numbered, so that numbers that take `length` do not crowd at this `pitch`.
pub(super) fn numbered_every(length: f32, pitch: f32) -> usize {
    ((length / pitch).ceil() as usize).next_power_of_two()
}

//! Moves labels on one line apart, as little as it takes.

/// A label along a line.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub middle: f32,
    pub size: f32,
}

/// The middles of the labels, in their order, between 0 and `length`. Labels that collide move as one group, which is
/// centred on where its members want to be.
pub(super) fn spread(labels: &[Wanted], length: f32) -> Vec<f32> {
    // Each label's middle if all were pushed against the start. What remains to choose is a shift that never falls.
    let mut taken = 0.0;
    let packed = Vec::from_iter(labels.iter().map(|label| {
        taken += label.size;
        taken - label.size / 2.0
    }));
    let mut groups: Vec<Group> = Vec::new();
    for (label, packed) in labels.iter().zip(&packed) {
        let mut group = Group { total_shift: label.middle - packed, members: 1 };
        while let Some(before) = groups.pop_if(|before| before.shift() > group.shift()) {
            group.total_shift += before.total_shift;
            group.members += before.members;
        }
        groups.push(group);
    }
    let slack = (length - taken).max(0.0);
    let shifts = groups.iter().flat_map(|group| std::iter::repeat_n(group.shift().clamp(0.0, slack), group.members));
    shifts.zip(packed).map(|(shift, packed)| packed + shift).collect()
}

struct Group {
    total_shift: f32,
    members: usize,
}

impl Group {
    fn shift(&self) -> f32 {
        self.total_shift / self.members as f32
    }
}

//! A value with undo and redo.

#[derive(Default)]
pub struct History<T> {
    past: Vec<T>,
    present: T,
    undone: Vec<T>,
    /// Whether the last step was made by [`History::adjust`], and is still going on.
    is_adjusting: bool,
}

impl<T: PartialEq> History<T> {
    pub fn new(present: T) -> Self {
        Self { past: Vec::new(), present, undone: Vec::new(), is_adjusting: false }
    }

    pub fn get(&self) -> &T {
        &self.present
    }

    pub fn set(&mut self, value: T) {
        self.end_adjusting();
        if value != self.present {
            self.past.push(std::mem::replace(&mut self.present, value));
            self.undone.clear();
        }
    }

    /// Like [`History::set`], but all calls until [`History::end_adjusting`] make one step.
    pub fn adjust(&mut self, value: T) {
        if self.is_adjusting
            && let Some(before) = self.past.pop()
        {
            self.present = before;
        }
        let is_step = value != self.present;
        self.set(value);
        self.is_adjusting = is_step;
    }

    pub fn is_adjusting(&self) -> bool {
        self.is_adjusting
    }

    pub fn end_adjusting(&mut self) {
        self.is_adjusting = false;
    }

    /// Replaces the present by another form of it, which is no step.
    pub fn restate(&mut self, value: T) {
        self.present = value;
    }

    pub fn undo(&mut self) {
        self.end_adjusting();
        if let Some(earlier) = self.past.pop() {
            self.undone.push(std::mem::replace(&mut self.present, earlier));
        }
    }

    pub fn redo(&mut self) {
        if let Some(later) = self.undone.pop() {
            self.past.push(std::mem::replace(&mut self.present, later));
        }
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.undone.is_empty()
    }
}

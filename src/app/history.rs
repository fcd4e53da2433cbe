//! A value with undo and redo.

#[derive(Default)]
pub struct History<T> {
    past: Vec<T>,
    present: T,
    undone: Vec<T>,
}

impl<T: PartialEq> History<T> {
    pub fn new(present: T) -> Self {
        Self { past: Vec::new(), present, undone: Vec::new() }
    }

    pub fn get(&self) -> &T {
        &self.present
    }

    pub fn set(&mut self, value: T) {
        if value != self.present {
            self.past.push(std::mem::replace(&mut self.present, value));
            self.undone.clear();
        }
    }

    pub fn undo(&mut self) {
        self.undone.extend(self.past.pop().map(|value| std::mem::replace(&mut self.present, value)));
    }

    pub fn redo(&mut self) {
        self.past.extend(self.undone.pop().map(|value| std::mem::replace(&mut self.present, value)));
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.undone.is_empty()
    }
}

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

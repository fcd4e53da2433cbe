//! A tab may colour the grid by its own results while it is open. Leaving it brings the earlier colouring back.

use std::sync::Arc;

use super::{Action, Colouring, State, Tab};

pub(super) struct GridLoan {
    borrower: Tab,
    displaced: Arc<dyn Colouring>,
    is_still_lent: fn(&State) -> bool,
}

impl Action {
    /// For the open tab. If `is_still_lent` no longer holds when that is left, the user has chosen, and that stays.
    pub fn borrow_grid(colouring: Arc<dyn Colouring>, is_still_lent: fn(&State) -> bool) -> Self {
        Self::new(move |state| {
            if state.can_lend_grid() {
                state.lend_grid(colouring, is_still_lent);
            }
        })
    }
}

impl State {
    /// A tab borrows the grid once a visit, so that the user can take it back.
    pub fn can_lend_grid(&self) -> bool {
        self.grid_loan.is_none()
    }

    pub fn lend_grid(&mut self, colouring: Arc<dyn Colouring>, is_still_lent: fn(&Self) -> bool) {
        let displaced = std::mem::replace(&mut self.chosen_colouring, colouring);
        self.grid_loan = Some(GridLoan { borrower: self.tab, displaced, is_still_lent });
    }

    pub(super) fn follow_grid_loan(&mut self) {
        let ended = self.grid_loan.take_if(|loan| loan.borrower != self.tab);
        if let Some(loan) = ended.filter(|loan| (loan.is_still_lent)(self)) {
            self.chosen_colouring = loan.displaced;
        }
    }
}

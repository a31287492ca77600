//! clingo 5.6 reads an interned term after unlocking their table, so two threads that make terms at once can get
//! each other's. Grounding makes terms, and so does setting up a solver.

use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::Duration;

use crate::base::budget::Budget;
use crate::base::error::Result;

/// Waits until no other thread has the turn.
pub fn take_turn(budget: &Budget) -> Result<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    loop {
        match TURN.try_lock() {
            Ok(turn) => return Ok(turn),
            Err(TryLockError::Poisoned(turn)) => return Ok(turn.into_inner()),
            Err(TryLockError::WouldBlock) => budget.check()?,
        }
        std::thread::sleep(Duration::from_micros(200));
    }
}

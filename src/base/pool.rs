//! Working memory that threads borrow and give back, so that each is made once.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Pool<T>(Mutex<Vec<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool(Mutex::default())
    }
}

impl<T> Pool<T> {
    /// One that no thread is using, if there is any.
    pub fn take(&self) -> Option<T> {
        self.lock().pop()
    }

    pub fn put_back(&self, spare: T) {
        self.lock().push(spare);
    }

    /// Lends one to a job, after making it if there is none.
    pub fn lend<R>(&self, make: impl FnOnce() -> T, job: impl FnOnce(&mut T) -> R) -> R {
        let mut spare = self.take().unwrap_or_else(make);
        let result = job(&mut spare);
        self.put_back(spare);
        result
    }

    fn lock(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! The thread that grounds. clingo's grounder can be stopped only when it calls back, which a fruitless join never
//! does. So it has its own thread, which is abandoned in that case.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::clingo::Control;

/// clingo walks terms recursively.
const STACK_BYTES: u64 = 256 << 20;
const POLL: Duration = Duration::from_millis(10);
/// How many polls a grounder has to notice that it must stop.
const GRACE: u32 = 30;

/// The waiting thread requests a stop, and the grounding thread acknowledges it.
#[derive(Default)]
pub struct CancelToken {
    requested: AtomicBool,
    acknowledged: AtomicBool,
}

impl CancelToken {
    pub fn is_requested(&self) -> bool {
        self.requested.load(Relaxed)
    }

    /// Says that the job is out of clingo's loops, and will end.
    pub fn acknowledge(&self) {
        self.acknowledged.store(true, Relaxed);
    }
}

/// Runs a job on a new instance of clingo, and gives its result with the limit that it was asked to stop at, if any.
pub fn run<T: Send + 'static>(
    budget: &Budget,
    job: impl FnOnce(&Control, &CancelToken) -> Result<T> + Send + 'static,
) -> Result<(T, Option<Error>)> {
    let (cancel, (sender, receiver)) = (Arc::new(CancelToken::default()), channel());
    let shared = cancel.clone();
    let work = move || {
        // Freeing it takes a quarter as long as grounding did, so the result is sent first.
        let control = Control::new(&["--warn=no-atom-undefined"]);
        _ = sender.send(control.as_ref().map_err(Error::clone).and_then(|control| job(control, &shared)));
    };
    let thread = std::thread::Builder::new().stack_size(stack_bytes() as usize).spawn(work);
    let thread = thread.map_err(|cause| Error::limit(format!("cannot start the grounder: {cause}")))?;
    let (mut stop, mut ignored) = (None, 0);
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return Ok((result?, stop)),
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("it sent nothing"))
            }
            Err(RecvTimeoutError::Timeout) => budget.progress(|| "grounding".to_owned()),
        }
        stop = stop.or_else(|| budget.check().err());
        if let Some(stop) = &stop {
            cancel.requested.store(true, Relaxed);
            ignored += u32::from(!cancel.acknowledged.load(Relaxed));
            if ignored > GRACE {
                return Err(stop.clone().note("the grounder was searching for the instances of one rule"));
            }
        }
    }
}

/// Under `ulimit -v`, most of the addresses are left for the heap.
fn stack_bytes() -> u64 {
    #[cfg(unix)]
    if let Ok(addresses) = rlimit::Resource::AS.get_soft() {
        return STACK_BYTES.min(addresses / 8);
    }
    STACK_BYTES
}

//! The thread that grounds. clingo's grounder can be stopped only when it calls back, which a fruitless join never
//! does, and it traps on `-2147483648 / -1`. So it runs apart, and in those two cases it is left behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::clingo::turn::take_turn;

/// clingo walks terms recursively.
const STACK_BYTES: usize = 256 << 20;
const POLL: Duration = Duration::from_millis(10);
/// How many polls a grounder has to notice that it must stop.
const GRACE: u32 = 30;

/// What the waiting thread and the grounding one tell each other.
#[derive(Default)]
pub struct Leash {
    pulled: AtomicBool,
    winding_up: AtomicBool,
    trapped: AtomicBool,
}

impl Leash {
    pub fn is_pulled(&self) -> bool {
        self.pulled.load(Relaxed)
    }

    /// Says that the job is out of clingo's loops, and will end.
    pub fn wind_up(&self) {
        self.winding_up.store(true, Relaxed);
    }
}

/// Runs a job, and gives its result together with the limit that it was asked to stop at, if any.
pub fn run<T: Send + 'static>(
    budget: &Budget,
    job: impl FnOnce(&Leash) -> T + Send + 'static,
) -> Result<(T, Option<Error>)> {
    // The waiting thread holds the turn, since the job's own may never end.
    let _turn = take_turn(budget)?;
    let (leash, (sender, receiver)) = (Arc::new(Leash::default()), channel());
    let held = leash.clone();
    let thread = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send(system::catching_traps(&held.trapped, || job(&held)))))
        .map_err(|cause| Error::limit(format!("cannot start the grounder: {cause}")))?;
    let (mut stop, mut ignored) = (None, 0);
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return Ok((result, stop)),
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("it sent nothing"))
            }
            Err(RecvTimeoutError::Timeout) => budget.progress(|| "grounding".to_owned()),
        }
        if leash.trapped.load(Relaxed) {
            return Err(Error::new("an integer division in this program has no result in 32 bits")
                .note("clingo's integers wrap at 32 bits, and -2147483648 can be neither negated nor divided by -1"));
        }
        stop = stop.or_else(|| budget.check().err());
        if let Some(stop) = &stop {
            leash.pulled.store(true, Relaxed);
            ignored += u32::from(!leash.winding_up.load(Relaxed));
            if ignored > GRACE {
                system::skip_destructors();
                return Err(stop.clone().note("the grounder was searching for the instances of one rule"));
            }
        }
    }
}

#[cfg(unix)]
mod system {
    use std::cell::Cell;
    use std::ffi::c_int;
    use std::ptr::{null, null_mut};
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    thread_local!(static TRAPPED: Cell<*const AtomicBool> = const { Cell::new(null()) });
    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    /// Runs a job. If its arithmetic traps, `trapped` is set and the thread sleeps for good.
    pub fn catching_traps<T>(trapped: &AtomicBool, job: impl FnOnce() -> T) -> T {
        // SAFETY: all zeros is an action with no flags, and the handler makes only calls that a handler may make.
        PREVIOUS.get_or_init(|| unsafe {
            let (mut ours, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            ours.sa_sigaction = on_trap as extern "C" fn(c_int) as usize;
            libc::sigaction(libc::SIGFPE, &ours, &mut previous);
            previous
        });
        TRAPPED.set(trapped);
        let result = job();
        TRAPPED.set(null());
        result
    }

    extern "C" fn on_trap(signal: c_int) {
        // SAFETY: the flag outlives the job, which this thread never leaves. clingo holds no lock while it divides.
        unsafe {
            if let Some(trapped) = TRAPPED.get().as_ref() {
                trapped.store(true, Relaxed);
                loop {
                    libc::pause();
                }
            }
            // Not ours: the instruction runs again, under the handler that was there before.
            libc::sigaction(signal, PREVIOUS.get().map_or(null(), std::ptr::from_ref), null_mut());
        }
    }

    /// At exit, C++ would destroy clingo's tables under a grounder that is still running.
    #[cfg(target_env = "gnu")]
    pub fn skip_destructors() {
        use std::ffi::c_void;
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
        }
        extern "C" fn leave(status: c_int, _: *mut c_void) {
            // SAFETY: both calls may be made at any time.
            unsafe {
                libc::fflush(null_mut());
                libc::_exit(status);
            }
        }
        // SAFETY: the handler ignores its data.
        unsafe { on_exit(leave, null_mut()) };
    }

    #[cfg(not(target_env = "gnu"))]
    pub fn skip_destructors() {}
}

#[cfg(not(unix))]
mod system {
    pub fn catching_traps<T>(_: &std::sync::atomic::AtomicBool, job: impl FnOnce() -> T) -> T {
        job()
    }

    pub fn skip_destructors() {}
}

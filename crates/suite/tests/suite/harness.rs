//! Registering tests with what they need, and running them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;
use std::{env, process, thread};

use fastrand::Rng;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use ordina::Error;
use ordina::cuda::Device;
use ordina_cuda::runtime;

pub type Outcome<T = ()> = Result<T, Failed>;

const CHILD: &str = "ORDINA_TEST_CHILD";
const FAILURES_SHOWN: usize = 2;
/// A child that has not ended by then hangs. The slowest takes some seconds.
const CHILD_PATIENCE: Duration = Duration::from_secs(150);

/// What a test needs that reads `/proc` or limits its address space.
pub const LINUX: &[Need] = if cfg!(target_os = "linux") { &[] } else { &[Need::Lacking("Linux")] };

static CASES_PASSED: AtomicUsize = AtomicUsize::new(0);

/// What a test cannot run without.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Something that this machine is known to lack.
    Lacking(&'static str),
    Nvrtc,
    Gpu,
    SecondGpu,
    /// Any adapter of wgpu's, such as lavapipe.
    Wgpu,
    /// Time to compile thousands of shaders.
    WgpuGroups,
    /// No other test meanwhile: this one captures a graph, stalls the GPU or fills a memory.
    Solitude,
    Large,
}

impl Need {
    /// Why the need is not met, and the variable that makes that a failure.
    fn unmet(self) -> Option<(String, Option<&'static str>)> {
        let absent = |ordinal| match Device::new(ordinal) {
            Err(error @ (Error::NoDriver { .. } | Error::NoDevice { .. } | Error::UnsupportedDevice { .. })) => {
                Some(error.to_string())
            }
            _ => None,
        };
        match self {
            Self::Lacking(what) => Some((format!("needs {what}"), None)),
            Self::Nvrtc => Some((runtime::nvrtc_version().err()?.to_string(), Some("ORDINA_REQUIRE_NVRTC"))),
            Self::Gpu => Some((absent(0)?, Some("ORDINA_REQUIRE_GPU"))),
            Self::SecondGpu => Some((absent(1)?, None)),
            Self::Wgpu => Some((crate::on_wgpu::ADAPTER.as_ref().err()?.clone(), Some("ORDINA_REQUIRE_WGPU"))),
            Self::WgpuGroups => (!is_set("ORDINA_WGPU_GROUPS")).then(|| ("needs ORDINA_WGPU_GROUPS=1".into(), None)),
            Self::Solitude => None,
            Self::Large => (!is_set("ORDINA_LARGE")).then(|| ("needs ORDINA_LARGE=1".into(), None)),
        }
    }
}

pub fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| value == "1")
}

pub fn number_in(variable: &str) -> Option<u64> {
    env::var(variable).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

/// Fails if there are faults, which were found in the way that `how` says.
pub fn verdict(faults: Vec<String>, how: &str) -> Outcome {
    if faults.is_empty() { Ok(()) } else { Err(format!("  {how}:\n  {}", faults.join("\n  ")).into()) }
}

pub fn seed() -> u64 {
    number_in("ORDINA_SEED").unwrap_or(0)
}

/// A generator of its own for each name and [`seed`].
pub fn generator(name: &str) -> Rng {
    let mut hasher = DefaultHasher::new();
    (name, seed()).hash(&mut hasher);
    Rng::with_seed(hasher.finish())
}

#[derive(Default)]
pub struct Suite {
    together: Vec<Trial>,
    /// These go last, so that they hold up few others.
    alone: Vec<Trial>,
    children: HashMap<&'static str, fn() -> Outcome>,
}

impl Suite {
    pub fn test(&mut self, name: impl Into<String>, needs: &[Need], body: impl FnOnce() -> Outcome + Send + 'static) {
        static MACHINE: RwLock<()> = RwLock::new(());
        let (needs, alone) = (needs.to_vec(), needs.contains(&Need::Solitude));
        let trial = Trial::ignorable_test(name, move || {
            match needs.iter().find_map(|need| need.unmet()) {
                Some((reason, Some(variable))) if is_set(variable) => {
                    return Err(format!("{variable}: {reason}").into());
                }
                Some((reason, _)) => return Ok(Completion::ignored_with(reason.split(';').next().unwrap_or_default())),
                None => {}
            }
            let _shared = (!alone).then(|| MACHINE.read().unwrap_or_else(PoisonError::into_inner));
            let _whole = alone.then(|| MACHINE.write().unwrap_or_else(PoisonError::into_inner));
            body().map(|()| Completion::Completed)
        });
        if alone { &mut self.alone } else { &mut self.together }.push(trial);
    }

    /// Registers a test of the cases that `draw` makes from a seed.
    pub fn cases<C: Debug>(
        &mut self,
        name: String,
        needs: &[Need],
        draw: impl FnOnce(&mut Rng) -> Vec<C> + Send + 'static,
        check: impl Fn(&C) -> Outcome + Send + 'static,
    ) {
        self.test(name.clone(), needs, move || {
            let cases = draw(&mut generator(&name));
            check_cases(&name, cases.len(), &|rank| check(&cases[rank]), &|rank| &cases[rank])
        });
    }

    /// Registers a step that needs its own environment or limits, for [`run_child`].
    pub fn child(&mut self, name: &'static str, body: fn() -> Outcome) {
        self.children.insert(name, body);
    }

    /// Registers a test that runs in a process of its own, with these variables set.
    pub fn isolated(
        &mut self,
        name: &'static str,
        needs: &[Need],
        variables: &'static [(&str, &str)],
        body: fn() -> Outcome,
    ) {
        self.child(name, body);
        let variables: Vec<_> = variables.iter().map(|&(variable, value)| (variable, value.as_ref())).collect();
        self.test(name, needs, move || run_child(name, &variables));
    }

    pub fn run(mut self) -> ExitCode {
        if let Ok(name) = env::var(CHILD) {
            thread::spawn(|| {
                thread::sleep(CHILD_PATIENCE);
                eprintln!("it hangs: it has not ended after {CHILD_PATIENCE:?}");
                process::abort()
            });
            self.children[name.as_str()]().unwrap();
            return ExitCode::SUCCESS;
        }
        self.together.append(&mut self.alone);
        let conclusion = libtest_mimic::run(&Arguments::from_args(), self.together);
        if let passed @ 1.. = CASES_PASSED.load(Ordering::Relaxed) {
            println!("{passed} seeded cases passed\n");
        }
        conclusion.exit_code()
    }
}

fn check_cases<'a>(
    name: &str,
    count: usize,
    check: &dyn Fn(usize) -> Outcome,
    case: &dyn Fn(usize) -> &'a dyn Debug,
) -> Outcome {
    let only = number_in("ORDINA_CASE");
    let chosen: Vec<_> = (0..count).filter(|&rank| only.is_none_or(|only| only == rank as u64)).collect();
    assert!(!chosen.is_empty(), "no case to run");
    let fault = |rank| {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(rank))).unwrap_or_else(|_| Err("panicked".into()));
        outcome.err().map(|failure| failure.message().unwrap_or_default().to_owned())
    };
    // Which cases fail says much about why, so all of them run.
    let failures: Vec<_> = chosen.iter().filter_map(|&rank| Some((rank, fault(rank)?))).collect();
    let (failed, all) = (failures.len(), chosen.len());
    CASES_PASSED.fetch_add(all - failed, Ordering::Relaxed);
    let Some((first, _)) = failures.first() else { return Ok(()) };
    let mut report = String::new();
    for (rank, fault) in failures.iter().take(FAILURES_SHOWN) {
        report += &format!("case {rank}: {:?}\n{fault}\n", case(*rank));
    }
    let ranks: Vec<_> = failures.iter().map(|failure| failure.0).take(40).collect();
    report += &format!("{failed} of {all} cases failed: {ranks:?}\n");
    Err(format!("{report}replay with ORDINA_SEED={} ORDINA_CASE={first} and --exact {name}", seed()).into())
}

/// Runs a registered step in a new process, with these variables set.
pub fn run_child(name: &str, variables: &[(&str, &OsStr)]) -> Outcome {
    let output = Command::new(env::current_exe()?).env(CHILD, name).envs(variables.iter().copied()).output()?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("{name} ended with {}:\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into())
}

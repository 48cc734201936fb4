//! Independent pieces of work, spread over every core. Where no thread can be started, the calling thread does all of
//! it. rayon's pool would panic there.

use std::sync::Mutex;

/// The results are in the order of the items.
pub fn map<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let mut results: Vec<Option<T>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.iter().zip(&mut results));
    let next = || queue.lock().ok()?.next();
    let worker = || std::iter::from_fn(next).for_each(|(item, result)| *result = Some(work(item)));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for _ in 1..cores.min(items.len()) {
            let _ = std::thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
    results.into_iter().flatten().collect()
}

//! Values that are worked out from something unchanging when they are first needed, and dropped with it.

use std::any::Any;
use std::sync::OnceLock;

/// A list that grows by one slot for each type of value. The types are left open, because the
/// workspace knows nothing of searching.
#[derive(Debug, Default)]
pub struct Derived(OnceLock<Box<(Box<dyn Any + Send + Sync>, Self)>>);

impl Derived {
    /// The value of the type `T`. Two threads may both `build` it, since two pools that waited for
    /// each other's values could wait for ever.
    pub fn get<T: Any + Send + Sync>(&self, build: impl FnOnce() -> T) -> &T {
        let mut list = self;
        loop {
            let empty = || (Box::new(OnceLock::<T>::new()) as _, Self::default()).into();
            let (slot, rest) = &**list.0.get_or_init(empty);
            if let Some(slot) = slot.downcast_ref::<OnceLock<T>>() {
                if slot.get().is_none() {
                    _ = slot.set(build());
                }
                return slot.wait();
            }
            list = rest;
        }
    }
}

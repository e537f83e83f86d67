//! What all the streams of one CUDA context share.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use cudarc::driver::CudaContext;

use super::card::Card;
use super::compile::{self, Family, Image, KernelFolder, Source, Target};
use super::cusparse::SharedHandle;
use super::mailbox::Mailboxes;
use super::{Kernel, Launch, Library, Limits, OrError, make_current};
use crate::{Error, Result};

/// A device with its loaded kernels. Whoever queues work must keep it alive until that work has finished.
pub(crate) struct Context {
    pub cuda: Arc<CudaContext>,
    pub name: String,
    pub limits: Limits,
    pub cusparse: SharedHandle,
    pub mailboxes: Mailboxes,
    target: Target,
    largest_cluster: OnceLock<usize>,
    store: Mutex<Store>,
}

#[derive(Default)]
struct Store {
    loaded: HashMap<Source, (Kernel, Image)>,
    /// Those that other data could call for.
    foreseen: HashSet<Source>,
    shipped: Option<KernelFolder>,
}

static EMPTY: Family = Family { file: "empty.cu", mirrors: String::new };

impl Context {
    /// The one that is in use for this CUDA context, or else a new one.
    pub fn of(cuda: &Arc<CudaContext>) -> Result<Arc<Self>> {
        static IN_USE: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|context| context.strong_count() > 0);
        let known =
            in_use.iter().filter_map(Weak::upgrade).find(|known| known.cuda.cu_ctx() == cuda.cu_ctx());
        known.map_or_else(|| Self::new(cuda).inspect(|new| in_use.push(Arc::downgrade(new))), Ok)
    }

    fn new(cuda: &Arc<CudaContext>) -> Result<Arc<Self>> {
        Library::Driver.find()?;
        let (mut name, mut limits) = (cuda.name().or_error()?, Limits::of(cuda)?);
        if limits.architecture < Limits::OLDEST_ARCHITECTURE {
            let (found, oldest) = (limits.architecture, Limits::OLDEST_ARCHITECTURE);
            let reason = format!("{name} is sm_{found}, and sm_{oldest} or later is needed");
            return Err(Error::NoDevice { ordinal: cuda.ordinal(), reason });
        }
        let mut target = Target::native(limits.architecture);
        if let Some(card) = Card::chosen()? {
            // The name keeps tuning results apart from those of the real card.
            (name, limits, target) =
                (format!("{name} as {}", card.name), card.cap(limits), card.cap_target(target));
        }
        Ok(Arc::new(Self {
            cuda: cuda.clone(),
            name,
            limits,
            cusparse: SharedHandle::new(cuda),
            mailboxes: Mailboxes::new(cuda),
            target,
            largest_cluster: OnceLock::new(),
            store: Mutex::default(),
        }))
    }

    /// Loads kernels, compiling those that no cache holds side by side.
    pub fn kernels(&self, sources: &[Source]) -> Result<Vec<Kernel>> {
        let missing: Vec<&Source> =
            sources.iter().filter(|source| !self.store().loaded.contains_key(source)).collect();
        let shipped = self.store().shipped.clone();
        for (source, image) in missing.iter().zip(compile::images(&missing, self.target, shipped.as_ref())?) {
            let kernel = Kernel::load(&self.cuda, &self.limits, source.entry(), &image.bytes)?;
            self.store().loaded.entry((*source).clone()).or_insert((kernel, image));
        }
        // The compiles may have lent this thread to work on another device.
        make_current(&self.cuda)?;
        Ok(sources.iter().map(|source| self.store().loaded[source].0.clone()).collect())
    }

    pub fn use_kernels_in(&self, folder: &Path) -> Result<()> {
        self.store().shipped = Some(KernelFolder::open(folder)?);
        Ok(())
    }

    /// Has these saved with the rest, whether or not they are loaded by then.
    pub fn foresee(&self, sources: impl IntoIterator<Item = Source>) {
        self.store().foreseen.extend(sources);
    }

    /// Gives the number of kernels.
    pub fn save_kernels(&self, folder: &Path) -> Result<usize> {
        let folder = KernelFolder::create(folder)?;
        let (mut images, foreseen, shipped) = {
            let Store { loaded, foreseen, shipped } = &*self.store();
            let images: HashMap<_, _> =
                loaded.iter().map(|(source, (_, image))| (source.clone(), image.clone())).collect();
            (images, foreseen.clone(), shipped.clone())
        };
        let missing: Vec<_> = foreseen.iter().filter(|source| !images.contains_key(source)).collect();
        let compiled = compile::images(&missing, self.target, shipped.as_ref())?;
        images.extend(missing.into_iter().cloned().zip(compiled));
        images.iter().try_for_each(|(source, image)| folder.save(source, self.target, image))?;
        Ok(images.len())
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn kernel(&self, source: Source) -> Result<Kernel> {
        Ok(self.kernels(&[source])?.remove(0))
    }

    /// The limits for choosing a kernel shape. Finding the largest cluster takes a kernel, and so NVRTC.
    pub fn limits_with_clusters(&self) -> Result<Limits> {
        let largest_cluster = match self.largest_cluster.get() {
            Some(&known) => known,
            None => self.find_largest_cluster().map(|found| *self.largest_cluster.get_or_init(|| found))?,
        };
        Ok(Limits { largest_cluster, ..self.limits })
    }

    /// Small GPUs and MIG slices fall short of the usual size. The driver answers only for a given launch. Blocks
    /// that each take a whole multiprocessor are the hardest to place, so the answer for them holds for every kernel.
    fn find_largest_cluster(&self) -> Result<usize> {
        if !self.limits.is_hopper_or_later() {
            return Ok(1);
        }
        let kernel = self.kernel(Source::new(&EMPTY))?;
        for blocks in (2..=Limits::LARGEST_CLUSTER).rev() {
            let launch = Launch::new(blocks, 1, self.limits.shared_bytes_per_block)?;
            if kernel.can_schedule(Launch { cluster: blocks as u32, ..launch })? {
                return Ok(blocks);
            }
        }
        Ok(1)
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    compile::assert_compiles(|_| vec![Source::new(&EMPTY)]);
}

//! The addresses of one solve, and how they become the `Arguments` of any kind of plan.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use arrayvec::ArrayVec;
use tribatch::num_complex::Complex64;
use tribatch::{Arguments, Cpu, Device, ElementType, Gpu, Layout, Operand, View, ViewMut};

use crate::boundary::{Failure, Result, non_null};
use crate::constants::*;
use crate::{cuda, overlap};

/// The scalars of `(M + alpha A) x = (M + beta A) u + f`. For `M u' = -A u`, backward Euler has `alpha = dt` and `beta = 0`,
/// and Crank-Nicolson has `dt / 2` and `-dt / 2`.
#[repr(C)]
pub struct tribatch_step {
    alpha: f64,
    beta: f64,
    alpha_imaginary: f64,
    beta_imaginary: f64,
}

/// The address of element `[0, 0, ...]` of each operand. Start from zeros: what the problem lacks must be null.
#[repr(C)]
pub struct tribatch_arguments {
    lower: *const c_void,
    diag: *const c_void,
    upper: *const c_void,
    rhs: *const c_void,
    x: *mut c_void,
    lower2: *const c_void,
    upper2: *const c_void,
    shift: *const c_void,
    weight: *const c_void,
    conductance: *const c_void,
    mass: *const c_void,
    source: *const c_void,
    /// It is always in host memory, and is read before the call returns.
    step: *const tribatch_step,
}

impl tribatch_arguments {
    pub(crate) fn in_place([lower, diag, upper]: [*const c_void; 3], x: *mut c_void) -> Self {
        // SAFETY: it holds only pointers, which may be null.
        Self { lower, diag, upper, x, ..unsafe { std::mem::zeroed() } }
    }
}

pub(crate) struct Role {
    pub bit: c_int,
    pub operand: Operand,
    pub name: &'static str,
    address: fn(&tribatch_arguments) -> usize,
}

macro_rules! roles {
    ($($bit:ident $operand:ident $field:ident,)*) => {[$(Role {
        bit: $bit,
        operand: Operand::$operand,
        name: stringify!($field),
        address: |given| given.$field.expose_provenance(),
    }),*]};
}

/// The solution is first. A weight follows its shift, whose option would remove it.
pub(crate) const ROLES: [Role; 12] = roles![
    TRIBATCH_X Solution x,
    TRIBATCH_RHS Rhs rhs,
    TRIBATCH_LOWER Lower lower,
    TRIBATCH_DIAG Diag diag,
    TRIBATCH_UPPER Upper upper,
    TRIBATCH_LOWER2 Lower2 lower2,
    TRIBATCH_UPPER2 Upper2 upper2,
    TRIBATCH_SHIFT Shift shift,
    TRIBATCH_WEIGHT Weight weight,
    TRIBATCH_CONDUCTANCE Conductance conductance,
    TRIBATCH_MASS Mass mass,
    TRIBATCH_SOURCE Source source,
];

#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub element: ElementType,
    /// Its buffer is just what it reaches.
    pub layout: Layout,
}

impl Array {
    pub fn strided(element: ElementType, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Ok(Self { element, layout: Layout::from_strides(shape, strides)? })
    }
}

/// An array at an address.
pub(crate) struct Placed<'a> {
    pub role: &'a Role,
    pub array: &'a Array,
    /// From the lowest that it reaches to the highest.
    pub bytes: Range<usize>,
}

impl<'a> Placed<'a> {
    fn new(role: &'a Role, array: &'a Array, origin: usize) -> Result<Self> {
        let bytes_of = |elements: usize| elements.checked_mul(array.element.size());
        let bytes = || {
            let start = origin.checked_sub(bytes_of(array.layout.offset())?)?;
            Some(start..start.checked_add(bytes_of(array.layout.buffer_len())?)?)
        };
        let fault = match bytes() {
            Some(bytes) if origin != 0 || bytes.is_empty() => return Ok(Self { role, array, bytes }),
            _ if origin == 0 => "is null",
            _ => "reaches outside the address space",
        };
        Err(Failure::invalid(format!("`{}` {fault}", role.name)))
    }
}

/// A device, as the home of a caller's arrays.
pub(crate) trait Memory: Device {
    /// Whether a solve has finished when its call returns.
    const IS_SYNCHRONOUS: bool;

    /// Refuses what the crate takes on trust from a raw view, where that can be seen to be false. None is empty.
    /// Gives whether the call must wait for its solve, since a host array may be a compiler's temporary.
    fn check(&self, x: &Placed, array: &Placed) -> Result<bool>;
}

impl Memory for Cpu {
    const IS_SYNCHRONOUS: bool = true;

    fn check(&self, x: &Placed, array: &Placed) -> Result<bool> {
        if array.role.operand != Operand::Solution && overlap::may_share_bytes(x, array) {
            let advice = if array.role.operand == Operand::Rhs { "; solve in place instead" } else { "" };
            return Err(Failure::invalid(format!(
                "`x` is written, and overlaps `{}`{advice}",
                array.role.name
            )));
        }
        cuda::check_is_on_host(array).map(|()| false)
    }
}

impl Memory for Gpu {
    const IS_SYNCHRONOUS: bool = false;

    fn check(&self, _: &Placed, array: &Placed) -> Result<bool> {
        cuda::check_is_on_device(array, self)
    }
}

/// What each solve of a plan takes.
pub(crate) struct Arrays {
    /// In the order of `ROLES`.
    pub each: [Option<Array>; ROLES.len()],
    pub is_step: bool,
}

impl Arrays {
    pub fn iter(&self) -> impl Iterator<Item = (&Role, &Array)> {
        ROLES.iter().zip(&self.each).filter_map(|(role, array)| Some((role, array.as_ref()?)))
    }

    /// Checks what C gave, and lends it to `solve`.
    ///
    /// # Safety
    /// Each address must be null or lead to its array, as `View::from_raw_parts` demands.
    pub unsafe fn bind<D: Memory, T>(
        &self,
        device: &D,
        given: &tribatch_arguments,
        solve: impl FnOnce(Arguments<'_, D>) -> Result<T>,
    ) -> Result<T> {
        let placed = self.place(given)?;
        let (x, inputs) = placed.split_first().expect("every problem has a solution");
        let mut must_wait = false;
        for array in placed.iter().filter(|array| !array.bytes.is_empty() && !x.bytes.is_empty()) {
            must_wait |= device.check(x, array)?;
        }
        let start = |array: &Placed| std::ptr::with_exposed_provenance_mut(array.bytes.start);
        // SAFETY: the caller's promise. Either `check` or the GPU's solve refuses inputs that overlap it.
        let mut solution = unsafe { ViewMut::from_raw_parts(start(x), x.array.element, x.array.layout)? };
        let mut views = ArrayVec::<_, { ROLES.len() }>::new();
        for input in inputs {
            // SAFETY: the caller's promise.
            views.push(unsafe {
                View::from_raw_parts(start(input), input.array.element, input.array.layout)?
            });
        }
        let mut arguments = Arguments::new(&mut solution);
        for (input, view) in inputs.iter().zip(&views) {
            arguments = arguments.with(input.role.operand, view);
        }
        if self.is_step {
            // SAFETY: the caller's promise.
            let step = unsafe { non_null(given.step, "step")?.as_ref() };
            let alpha = Complex64::new(step.alpha, step.alpha_imaginary);
            arguments = arguments.with_step(alpha, Complex64::new(step.beta, step.beta_imaginary));
        } else if !given.step.is_null() {
            return Err(Failure::invalid("`step` is given, but the problem lacks TRIBATCH_STEP"));
        }
        let outcome = solve(arguments);
        if must_wait {
            device.synchronize()?;
        }
        outcome
    }

    fn place(&self, given: &tribatch_arguments) -> Result<ArrayVec<Placed<'_>, { ROLES.len() }>> {
        let mut placed = ArrayVec::new();
        for (role, array) in ROLES.iter().zip(&self.each) {
            match (array, (role.address)(given)) {
                (Some(array), origin) => placed.push(Placed::new(role, array, origin)?),
                (None, 0) => {}
                (None, _) => {
                    return Err(Failure::invalid(format!(
                        "`{}` is given, but the problem has none",
                        role.name
                    )));
                }
            }
        }
        Ok(placed)
    }
}

//! The `--device` option, and arrays on whichever device it names.

use std::io::Write;
use std::str::FromStr;

use anyhow::{Context, Result};
use tribatch::{BufferMut, Cpu, Device, Element, ElementType, Gpu, Strategy};

use crate::npy::{self, with_element};

#[derive(clap::Args)]
pub struct DeviceOption {
    /// Where to compute: auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: Request,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Request {
    Auto,
    Cpu,
    Cuda(usize),
}

pub enum AnyDevice {
    Cpu(Cpu),
    Gpu(Gpu),
}

impl DeviceOption {
    /// Opens the device for work that demands `strategy`. `auto` is the CPU unless that lacks the strategy. A GPU
    /// that cannot be used is an error.
    pub fn open(&self, strategy: Option<Strategy>) -> Result<AnyDevice> {
        let (ordinal, asker) = match (self.device, strategy) {
            (Request::Cuda(ordinal), _) => (ordinal, format!("--device cuda:{ordinal}")),
            (Request::Auto, Some(strategy)) if strategy != Strategy::NATIVE => {
                (0, format!("--strategy {strategy} needs a GPU"))
            }
            (Request::Auto | Request::Cpu, _) => return Ok(AnyDevice::Cpu(Cpu::new())),
        };
        Ok(AnyDevice::Gpu(Gpu::new(ordinal).context(asker)?))
    }

    /// Opens the device for a command that measures a GPU.
    pub fn open_gpu(&self, command: &str) -> Result<Gpu> {
        match self.device {
            Request::Cpu => anyhow::bail!("{command} needs a GPU, not --device cpu"),
            Request::Auto => Gpu::new(0).with_context(|| format!("{command} needs a GPU")),
            Request::Cuda(ordinal) => Gpu::new(ordinal).with_context(|| format!("--device cuda:{ordinal}")),
        }
    }

    /// Opens the device for a command that makes its own data, where `auto` has no copies to fear.
    pub fn open_gpu_if_any(&self) -> Result<AnyDevice> {
        match self.device {
            Request::Auto if Gpu::count().is_ok_and(|count| count > 0) => Ok(AnyDevice::Gpu(Gpu::new(0)?)),
            _ => self.open(None),
        }
    }
}

impl FromStr for Request {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => {
                let ordinal = name.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
                ordinal.map(Self::Cuda).ok_or("choose from auto, cpu, cuda and cuda:N")
            }
        }
    }
}

/// A device that host vectors can be handed to and taken back from. The CPU does so without a copy.
pub trait Transfer: Device {
    fn adopt<E: Element>(&self, values: Vec<E>) -> Result<Self::Array<E>>;
    fn release<E: Element>(&self, array: Self::Array<E>) -> Result<Vec<E>>;
}

impl Transfer for Cpu {
    fn adopt<E: Element>(&self, values: Vec<E>) -> Result<Vec<E>> {
        Ok(values)
    }

    fn release<E: Element>(&self, array: Vec<E>) -> Result<Vec<E>> {
        Ok(array)
    }
}

impl Transfer for Gpu {
    fn adopt<E: Element>(&self, values: Vec<E>) -> Result<Self::Array<E>> {
        Ok(self.upload(&values)?)
    }

    fn release<E: Element>(&self, array: Self::Array<E>) -> Result<Vec<E>> {
        Ok(self.download(&array)?)
    }
}

/// An array on a device, whose element type is known only at run time.
pub type AnyArray<D> = Box<dyn Resident<D>>;

pub trait Resident<D: Transfer>: Send {
    fn buffer(&mut self) -> &mut dyn BufferMut<D>;

    /// Writes the elements in this machine's byte order.
    fn write(self: Box<Self>, device: &D, sink: &mut dyn Write) -> Result<()>;
}

struct Typed<D: Transfer, E: Element>(D::Array<E>);

impl<D: Transfer, E: Element> Resident<D> for Typed<D, E> {
    fn buffer(&mut self) -> &mut dyn BufferMut<D> {
        &mut self.0
    }

    fn write(self: Box<Self>, device: &D, sink: &mut dyn Write) -> Result<()> {
        Ok(sink.write_all(bytemuck::cast_slice(&device.release(self.0)?))?)
    }
}

pub fn zeros<D: Transfer>(device: &D, element: ElementType, len: usize) -> Result<AnyArray<D>> {
    with_element!(element, E => Ok(Box::new(Typed::<D, E>(device.zeros(len)?))))
}

/// Reads an array onto the device, in the order and as nearly as can be in the type that its file has.
pub fn load<D: Transfer>(device: &D, source: &npy::Source) -> Result<AnyArray<D>> {
    with_element!(source.element(), E => hold(device, source.read::<E>()?).with_context(|| source.to_string()))
}

/// Converts `len` elements in host memory, in the order that they have.
pub fn convert(
    input: &mut dyn Resident<Cpu>,
    from: ElementType,
    len: usize,
    output: &mut dyn BufferMut<Cpu>,
    to: ElementType,
) -> Result<()> {
    let line = tribatch::Layout::c_order(&[len])?;
    Ok(Cpu::new()
        .plan_reorder(&tribatch::Reorder::new(line, from, line, to))?
        .run(&*input.buffer(), output)?)
}

pub fn hold<D: Transfer, E: Element>(device: &D, values: Vec<E>) -> Result<AnyArray<D>> {
    Ok(Box::new(Typed::<D, E>(device.adopt(values)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_names_parse() {
        assert_eq!("cuda".parse(), Ok(Request::Cuda(0)));
        assert_eq!("cuda:12".parse(), Ok(Request::Cuda(12)));
        for name in ["", "gpu", "cuda:", "cuda:-1", "cuda0", "cpu:0"] {
            assert!(name.parse::<Request>().is_err(), "{name}");
        }
    }
}

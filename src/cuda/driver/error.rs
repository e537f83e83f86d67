use cudarc::driver::DriverError;

use crate::{Error, Result};

/// Turns cudarc's results into ours. A `From` would put cudarc's error in the public API.
pub(crate) trait OrError<T> {
    fn or_error(self) -> Result<T>;
}

impl<T> OrError<T> for Result<T, DriverError> {
    fn or_error(self) -> Result<T> {
        // A `DriverError` comes from a driver that is loaded, so asking it for the text cannot panic.
        self.map_err(|error| Error::Cuda {
            library: "the CUDA driver",
            code: error.0 as u32,
            message: match error.error_string() {
                Ok(text) => text.to_string_lossy().into_owned(),
                Err(_) => "unknown error".to_owned(),
            },
        })
    }
}

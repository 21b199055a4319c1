use std::process::ExitCode;

fn main() -> ExitCode {
    // Microsoft's ONNX Runtime builds upload telemetry unless this is set before the library loads.
    // SAFETY: no other thread exists yet.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    wellread::run()
}

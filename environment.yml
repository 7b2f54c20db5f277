# The programs that `./dev` installs from conda-forge. The compiler driver accepts this exact Rust.
# The three with a build name the layers that a release carries.
name: tussock
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.96.0=h53717f1_0
  - rust-src=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - gcc_impl_linux-64=16.2.0=h9891192_7
  - sysroot_linux-64=2.34=h087de78_3
  - clang-22=22.1.5
  - renode-cli=1.16.1
  - dotnet=10.0.100
  - wasm-pack=0.14.0
  - binaryen=121
  - nodejs=26.10.0
  - postgresql=18.6
  - bubblewrap=0.11.1
  - shellcheck=0.11.0
  - docker-compose=5.5.1
  - zstd=1.5.7

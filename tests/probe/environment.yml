# pyOCD, which tests use as an independent client of the virtual probe.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - pyocd==0.47.0

# PyBullet without a compiler, on any system: conda env create -f environment.yml && conda activate bisam
name: bisam
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy>=2
  - pybullet
  - pip
  - pip:
      - -e .

# Python libraries are not listed here: papflow.post-deploy.sh installs those of uv.lock.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - uv

# From this folder: conda env create -f environment.yml && conda activate attnlab && attnlab start
name: attnlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anyascii>=0.3
  - anywidget>=0.9,<1
  - dateparser>=1.2,<2
  - filelock>=3.12
  - ipykernel>=6.29
  - ipython>=8.20
  - jinja2>=3.1
  - jupyterlab>=4.2,<5
  - jupytext>=1.16,<2
  - markdown-it-py>=3
  - markupsafe>=2
  - matplotlib-base>=3.8,<4
  - mdit-py-plugins>=0.4
  - msgspec>=0.18,<1
  - nbclient>=0.10
  - nbformat>=5.10,<6
  - nbgrader>=0.9.5,<0.10
  - numpy>=1.26,<3
  - packaging>=23
  - pathvalidate>=3.2
  - pillow>=10.1
  - psutil>=5.9
  - py-opencv>=4.10,<6
  - pygments>=2.15
  - pytorch>=2.11,<3
  - rapidfuzz>=3
  - safetensors>=0.4
  - sqlalchemy>=2
  - tqdm>=4.66
  - pip
  - pip:
      - --editable .[speech]

# The settings behind these results.
data:
  mpp: 0.5
  source: data
  add: []
  crop: 96
  unit: fields
  group_pattern: null
  ignore: []
  external: null
  holdout_site: null
  classes:
    merge: {}
    drop: []
    abnormal: []
device: cpu
methods:
  colour:
    classify:
      heads:
      - discriminant
      c:
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
      trees: 300
    measure:
    - colour
    pca:
      variance: 1
      per_network: false
    sizes:
    - 32
    runs: null
    cell_sizes: []
    views: 1
    cell_views: null
    prepare: []
    balance: null
    augment: []
    networks: {}
    use: []
    finetune: null
    compare: []
  mixed:
    classify:
      heads:
      - logistic
      - discriminant
      c:
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
      trees: 300
    measure:
    - colour
    - cells
    networks:
      tiny:
        backbone: tiny.safetensors
        outputs:
        - stages.0.blocks.0
        - stages.1.blocks.0
        pixels:
          mean:
          - 124
          - 116
          - 104
          sd:
          - 58
          - 57
          - 57
          bgr: false
        pool:
        - mean
        - nucleus
        pretrained: true
        freeze_through: null
    pca:
      variance: 1
      per_network: false
    sizes:
    - 48
    views: 2
    runs: null
    cell_sizes: []
    cell_views: null
    prepare: []
    balance: null
    augment: []
    use: []
    finetune: null
    compare: []
  probe:
    classify:
      heads:
      - discriminant
      c:
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
      trees: 300
    networks:
      tiny:
        backbone: tiny.safetensors
        outputs:
        - stages.0.blocks.0
        - stages.1.blocks.0
        pixels:
          mean:
          - 124
          - 116
          - 104
          sd:
          - 58
          - 57
          - 57
          bgr: false
        pool:
        - mean
        pretrained: true
        freeze_through: null
    pca:
      variance: 1
      per_network: false
    sizes:
    - 32
    runs: null
    cell_sizes: []
    views: 1
    cell_views: null
    prepare: []
    balance: null
    augment: []
    measure: []
    use: []
    finetune: null
    compare: []
  quick:
    classify:
      heads:
      - discriminant
      c:
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
      trees: 300
    networks:
      tiny:
        backbone: tiny.safetensors
        outputs:
        - stages.0.blocks.0
        - stages.1.blocks.0
        pixels:
          mean:
          - 124
          - 116
          - 104
          sd:
          - 58
          - 57
          - 57
          bgr: false
        pool:
        - mean
        - nucleus
        pretrained: true
        freeze_through: null
    pca:
      variance: 1
      per_network: false
    sizes:
    - 48
    views: 2
    runs: null
    cell_sizes: []
    cell_views: null
    prepare: []
    balance: null
    augment: []
    measure: []
    use: []
    finetune: null
    compare: []
  small:
    augment:
    - flip
    classify:
      trees: 5
      heads:
      - svm
      - forest
      c:
      - 0.0001
      - 0.001
      - 0.01
      - 0.1
      - 1
    finetune:
      batch_size: 8
      epochs: 2
      learning_rate: 0.003
      transform: false
      epoch_share: 1
      patience: 10
      step_megapixels: 8.4
      decay: false
      dropout: 0.5
      precision: auto
    networks:
      tiny:
        backbone: tiny
        freeze_through: conv1_relu
        outputs:
        - pool1_pool
        pool:
        - mean
        pretrained: true
        pixels: null
    pca:
      variance: 0.9
      per_network: false
    prepare:
    - enhance
    sizes:
    - 32
    runs: null
    cell_sizes: []
    views: 1
    cell_views: null
    balance: null
    measure: []
    use: []
    compare: []
run:
- small
- mixed
segmenter:
  backbone: tiny
  epochs: 12
  learning_rate: 0.01
  outputs:
  - conv1_relu
  - pool1_pool
  size: 64
  train: true
split:
  runs: 1
  by: group
  folds: 5
  fixed: true
seed: 0
screener:
  train: true
  sensitivity: 0.9
  backbone: hf://timm/convnext_tiny.fb_in22k/model.safetensors
  outputs:
  - stages.0.blocks.2
  - stages.1.blocks.2

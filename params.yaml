# The study. docs/settings.md lists every key.
seed: 0
device: auto # a GPU if there is one; or cpu

data:
  source: demo # a folder, a sample sheet, or sipakmed, lbc, herlev, cric
  unit: fields # or cells: SIPaKMeD holds both
  group_pattern: null # ids from file names, such as '(?P<patient>[^_]+)_'
  ignore: [] # files to skip, such as ['*/old/*']
  external: null # a second data set to score the finished models on
  holdout_site: null # or a site in the sample sheet to keep aside for that
  classes:
    merge: {} # such as {high-grade: [HSIL, SCC]}
    drop: []
    abnormal: [] # mild to severe; known already for Bethesda names and the public sets

split:
  by: group # patient, slide or parent image; 'image' is the papers' protocol, and flatters
  folds: 5 # a run tests on one fold, validates on the next and trains on the rest
  runs: null # how many rotations; null is all of them, or one for the demo
  fixed: true # keep to a test set that the data names

run: [recommended, progressive-lite] # the methods to compare; the first leads the report

segmenter: {train: true, size: 96, epochs: 20} # a U-Net, when the data has masks
screener: {train: true, start: starter, sensitivity: 0.9} # finds and flags cells, when the labels are points

# Copy a method to make your own. Keep hf:// names outside {}, where DVC can't rewrite them.
methods:
  recommended: # the best choice for most data, and the quickest
    sizes: [256]
    views: 4 # flips and turns to average
    cell_sizes: [128] # used instead when the images are single cells
    cell_views: 2
    networks:
      convnext:
        backbone: hf://timm/convnext_tiny.fb_in22k/model.safetensors
        pixels: imagenet
        outputs: [stages.0.blocks.2, stages.1.blocks.2, stages.2.blocks.2]
        pool: [mean, max, spread, centre, nucleus]
    pca: {variance: 1}
    classify: {heads: [discriminant], c: [0.0001, 0.0003, 0.001, 0.003]}

  cases: # when the labels are diagnoses of slides or patients; makes a screener
    cases: {start: starter, sensitivity: 0.95}
    sizes: [64]
    networks:
      convnext:
        backbone: hf://timm/convnext_tiny.fb_in22k/model.safetensors
        pixels: imagenet
        outputs: [stages.0.blocks.2, stages.1.blocks.2, stages.2.blocks.2]
        pool: [centre]

  progressive: # the paper at full size; needs a GPU
    runs: 1
    sizes: [224, 512, 1024]
    augment: [affine, canny, colour, sharpen, contrast, green, clahe, blue, flip, edge]
    networks:
      resnet152: {backbone: ResNet152, freeze_through: conv4_block18_out}
      vgg16: {backbone: VGG16, freeze_through: block4_pool}
    finetune: {epochs: 100, patience: 10, batch_size: 32, learning_rate: 0.0001, dropout: 0.5, transform: true}
    pca: {variance: 0.95}
    classify: {heads: [svm, forest], trees: 300}

  progressive-lite: # the same steps, sized for a CPU
    sizes: [128, 192]
    cell_sizes: [64, 96]
    augment: [affine, canny, colour, sharpen, contrast, green, clahe, blue, flip, edge]
    networks:
      resnet50:
        backbone: hf://timm/resnet50.a1_in1k
        freeze_through: stack2_block4_out
        outputs: [stack2_block5_out]
      vgg16:
        backbone: hf://timm/vgg16.tv_in1k
        freeze_through: block4_pool
        outputs: [block5_conv1]
    finetune: {epochs: 4, epoch_share: 0.3, batch_size: 32, learning_rate: 0.0005, decay: true, dropout: 0.5, transform: false}
    pca: {variance: 0.95}
    classify: {heads: [svm, forest], trees: 300}

  fusion: # the second paper at full size
    runs: 1
    sizes: [224]
    prepare: [enhance, contour]
    augment: [affine]
    balance: 3 # every class grows to three times the largest
    networks:
      resnet50: {backbone: ResNet50, pool: [mean]}
      vgg19: {backbone: VGG19, pool: [mean]}
      googlenet:
        backbone: hf://onnxmodelzoo/googlenet-12/googlenet-12.onnx
        pixels: {mean: [123.68, 116.779, 103.939], sd: [1, 1, 1], bgr: true}
        pool: [mean]
    use: [resnet50, vgg19] # the headline
    pca: {variance: 0.95, per_network: true}
    classify: {heads: [forest], trees: 300}
    compare:
      - {title: Each network alone, prepare: [enhance], heads: [logistic]}
      - {title: Each with the contour, heads: [logistic]}
      - {title: Each with forest and SVM, heads: [forest, svm]}
      - {title: Each pair with forest and SVM, networks: 2, heads: [forest, svm]}

  fusion-lite:
    sizes: [128]
    prepare: [enhance, contour]
    augment: [affine]
    balance: 1
    networks:
      resnet50:
        backbone: hf://timm/resnet50.a1_in1k
        outputs: [stack0_block2_out, stack1_block3_out]
        pool: [mean]
      vgg16:
        backbone: hf://timm/vgg16.tv_in1k
        outputs: [block2_conv2, block3_conv2]
        pool: [mean]
      resnet18:
        backbone: hf://timm/resnet18.a1_in1k
        outputs: [stack1_block1_out, stack2_block1_out]
        pool: [mean]
    use: [resnet50, vgg16]
    pca: {variance: 0.95, per_network: true}
    classify: {heads: [forest], trees: 200}
    compare:
      - {title: Each network alone, prepare: [enhance], heads: [logistic]}
      - {title: Each with the contour, heads: [logistic]}
      - {title: Each with forest and SVM, heads: [forest, svm]}
      - {title: Each pair with forest and SVM, networks: 2, heads: [forest, svm]}

  morphometry: # size, shape, colour and texture of single cells
    measure: [cells]
    pca: {variance: 1}
    classify: {heads: [svm, forest], trees: 300}

  # Every study also runs these two, to show how much of a score is leakage and how much is stain.
  probe: # its network also tells unfamiliar images from familiar ones
    sizes: [128]
    cell_sizes: [128]
    networks:
      resnet18:
        backbone: hf://timm/resnet18.a1_in1k
        outputs: [stack0_block1_out, stack1_block1_out, stack2_block1_out]
        pool: [mean]
    pca: {variance: 1}
    classify: {heads: [logistic]}
  colour:
    sizes: [128]
    cell_sizes: [128]
    measure: [colour]
    pca: {variance: 1}
    classify: {heads: [logistic]}

# For scale.py. A network's time is the same for every image, so here they read 32 px, and leave
# the time to the steps that could grow faster. The features are as many as in `recommended`.
run: [recommended, svm]
split: {runs: 1}
methods:
  recommended: &recommended
    sizes: [32]
    networks:
      convnext: &convnext
        backbone: hf://timm/convnext_tiny.fb_in22k/model.safetensors
        pixels: imagenet
        outputs: [stages.0.blocks.2, stages.1.blocks.2, stages.2.blocks.2]
        pool: [mean, max, spread, centre, nucleus]
    pca: {variance: 1}
    classify: {heads: [discriminant], c: [0.0001, 0.0003, 0.001, 0.003]}
  svm:
    <<: *recommended
    pca: {variance: 0.95}
    classify: {heads: [svm]}
  probe:
    sizes: [32]
    networks:
      convnext:
        <<: *convnext
        outputs: [stages.0.blocks.2]
        pool: [mean, max, spread]
    pca: {variance: 1}
    classify: {heads: [logistic]}
  colour:
    sizes: [32]
    measure: [colour]
    pca: {variance: 1}
    classify: {heads: [logistic]}

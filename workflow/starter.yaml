# The study that makes the starter. docs/starter.md says how to run it.
seed: 0
data: {source: cric, mpp: 0.25}
run: [probe]

screener:
  start: scratch
  steps: 7000
  sensitivity: 0.75 # other laboratories get twice the false flags at 0.85
  nuclei:
    source: bttfa
    mpp: 0.65
    credit: BTTFA (Zhang et al., doi 10.17632/jks43dkjj7.1), CC BY 4.0

# Every study runs these two. Neither becomes part of the starter.
methods:
  probe:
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

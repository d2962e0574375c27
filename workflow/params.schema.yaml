# Every key of params.yaml, with its default. docs/settings.md says what each one does.
type: object
additionalProperties: false
required: [methods]
properties:
  seed: {type: integer, minimum: 0, maximum: 2147483647, default: 0}
  device: {enum: [auto, cpu], default: auto}
  data:
    type: object
    additionalProperties: false
    default: {}
    properties:
      source: {type: string, minLength: 1, default: demo}
      add: {type: array, items: {type: string, minLength: 1}, default: []}
      mpp: {type: [number, "null"], minimum: 0.001, maximum: 100, default: null}
      crop: {type: integer, minimum: 32, maximum: 400, default: 96}
      unit: {enum: [fields, cells], default: fields}
      group_pattern: {type: [string, "null"], default: null}
      ignore: {type: array, items: {type: string}, default: []}
      external: {type: [string, "null"], default: null}
      holdout_site: {type: [string, integer, "null"], default: null}
      classes:
        type: object
        additionalProperties: false
        default: {}
        properties:
          merge:
            type: object
            default: {}
            additionalProperties: {type: array, minItems: 1, items: &class {type: [string, integer]}}
          drop: {type: array, items: *class, default: []}
          abnormal: {type: array, items: *class, uniqueItems: true, default: []}
  split:
    type: object
    additionalProperties: false
    default: {}
    properties:
      by: {enum: [group, image], default: group}
      folds: {type: integer, minimum: 3, maximum: 20, default: 5}
      runs: &runs {type: [integer, "null"], minimum: 1, default: null}
      fixed: {type: boolean, default: true}
  run: {type: array, minItems: 1, uniqueItems: true, items: {type: string}, default: [recommended]}
  segmenter:
    type: object
    additionalProperties: false
    default: {}
    properties:
      train: {type: boolean, default: true}
      size: {type: integer, minimum: 32, maximum: 512, multipleOf: 32, default: 96}
      epochs: {type: integer, minimum: 1, default: 20}
      learning_rate: {type: number, exclusiveMinimum: 0, maximum: 1, default: 0.002}
      backbone: {type: string, minLength: 1, default: "hf://timm/resnet18.a1_in1k"}
      outputs:
        type: array
        minItems: 2
        items: {type: string}
        default: [conv1_relu, stack0_block0_out, stack1_block0_out, stack2_block0_out]
  screener:
    type: object
    additionalProperties: false
    default: {}
    properties:
      train: {type: boolean, default: true}
      sensitivity: {type: number, minimum: 0.5, maximum: 1, default: 0.9}
      start: {enum: [starter, scratch], default: starter}
      steps: {type: [integer, "null"], minimum: 1, default: null}
      closer_look: {type: boolean, default: false}
      nuclei:
        type: [object, "null"]
        additionalProperties: false
        default: null
        required: [source, mpp]
        properties:
          source: {type: string, minLength: 1}
          mpp: {type: number, minimum: 0.04, maximum: 4}
          credit: {type: string, default: "the outlined nuclei that the study was given, on their owners' terms"}
  methods:
    type: object
    required: [probe, colour]
    propertyNames: &name {pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$"}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        runs: *runs
        sizes:
          type: array
          minItems: 1
          uniqueItems: true
          items: &size {type: integer, minimum: 32, maximum: 2048}
          default: [224]
        cell_sizes: {type: array, uniqueItems: true, items: *size, default: []}
        views: {type: integer, minimum: 1, maximum: 8, default: 1}
        cell_views: {type: [integer, "null"], minimum: 1, maximum: 8, default: null}
        prepare: {type: array, uniqueItems: true, items: &preparation {enum: [enhance, contour]}, default: []}
        balance: {type: [number, "null"], minimum: 1, maximum: 20, default: null}
        augment:
          type: array
          uniqueItems: true
          default: []
          items: {enum: [affine, canny, colour, sharpen, contrast, green, clahe, blue, flip, edge]}
        measure: {type: array, uniqueItems: true, items: {enum: [colour, cells]}, default: []}
        networks:
          type: object
          default: {}
          propertyNames: *name
          additionalProperties:
            type: object
            additionalProperties: false
            required: [backbone]
            properties:
              backbone: {type: string, minLength: 1}
              pretrained: {type: boolean, default: true}
              freeze_through: {type: [string, "null"], default: null}
              outputs: {type: array, uniqueItems: true, items: {type: string}, default: []}
              pool: {type: array, minItems: 1, uniqueItems: true, items: {enum: [mean, max, spread, centre, nucleus]}, default: [max]}
              pixels: # the word imagenet is replaced by its numbers before this applies
                type: [object, "null"]
                additionalProperties: false
                default: null
                required: [mean, sd]
                properties:
                  mean: {type: array, minItems: 3, maxItems: 3, items: {type: number}}
                  sd: {type: array, minItems: 3, maxItems: 3, items: {type: number, exclusiveMinimum: 0}}
                  bgr: {type: boolean, default: false}
        use: {type: array, uniqueItems: true, items: {type: string}, default: []}
        finetune:
          type: [object, "null"]
          additionalProperties: false
          default: null
          properties:
            epochs: {type: integer, minimum: 1, default: 100}
            epoch_share: {type: number, exclusiveMinimum: 0, maximum: 1, default: 1}
            patience: {type: [integer, "null"], minimum: 1, default: 10}
            batch_size: {type: integer, minimum: 4, default: 32}
            step_megapixels: {type: number, exclusiveMinimum: 0, default: 8.4}
            learning_rate: {type: number, exclusiveMinimum: 0, maximum: 1, default: 0.0001}
            decay: {type: boolean, default: false}
            dropout: {type: number, minimum: 0, exclusiveMaximum: 1, default: 0.5}
            transform: {type: boolean, default: true}
            precision: {enum: [auto, float32, mixed_float16, mixed_bfloat16], default: auto}
        pca:
          type: object
          additionalProperties: false
          default: {}
          properties:
            variance: {type: number, exclusiveMinimum: 0, maximum: 1, default: 0.95}
            per_network: {type: boolean, default: false}
        classify:
          type: object
          additionalProperties: false
          default: {}
          properties:
            heads: &heads
              type: array
              minItems: 1
              uniqueItems: true
              items: {enum: [svm, forest, logistic, discriminant]}
              default: [svm, forest]
            c: {type: array, minItems: 1, items: {type: number, exclusiveMinimum: 0}, default: [0.0001, 0.001, 0.01, 0.1, 1]}
            trees: {type: integer, minimum: 1, default: 300}
        cases:
          type: [object, "null"]
          additionalProperties: false
          default: null
          properties:
            start: {enum: [starter, stain], default: starter}
            sensitivity: {type: number, minimum: 0.5, maximum: 1, default: 0.95}
        compare:
          type: array
          default: []
          items:
            type: object
            additionalProperties: false
            required: [title]
            properties:
              title: {type: string}
              networks: {type: integer, minimum: 1, default: 1}
              prepare: {type: [array, "null"], uniqueItems: true, items: *preparation, default: null}
              heads: *heads

"""A user's module for Transform and Trainer: three classes in a vocabulary's order, answered as logits."""

import keras
import tensorflow as tf
import tensorflow_transform as tft


def preprocessing_fn(inputs):
    return {
        "salary": tft.scale_to_z_score(inputs["salary"]),
        "city": tft.compute_and_apply_vocabulary(inputs["city"], num_oov_buckets=1),
        "band": tft.compute_and_apply_vocabulary(inputs["band"]),
    }


def run_fn(fn_args):
    transform = tft.TFTransformOutput(fn_args.transform_output)
    files = tf.io.gfile.glob(fn_args.train_files)
    records = next(iter(tf.data.TFRecordDataset(files, "GZIP").batch(10_000)))
    rows = tf.io.parse_example(records, transform.transformed_feature_spec())

    def matrix(rows):
        return tf.concat([rows["salary"], tf.one_hot(rows["city"][:, 0], 7)], axis=1)

    network = keras.Sequential([keras.Input([8]), keras.layers.Dense(3, kernel_initializer="zeros")])
    network.compile(keras.optimizers.Adam(0.3), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    network.fit(matrix(rows), rows["band"], epochs=5, shuffle=False, verbose=0)
    root = tf.Module()
    root.layer, root.parts = transform.transform_features_layer(), [weight.value for weight in network.weights]
    spec = {name: each for name, each in transform.raw_feature_spec().items() if name != "band"}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "examples")])
    def serve(examples):
        return {"outputs": network(matrix(root.layer(tf.io.parse_example(examples, spec))))}

    tf.saved_model.save(root, fn_args.serving_model_dir, serve)

// Runs the model that the build embedded on a made-up image, and prints the score of each class.

#include <classifier.h>
#include <onnxruntime_cxx_api.h>

#include <cstdint>
#include <cstdio>
#include <span>
#include <vector>

int main() {
  const Ort::Env environment;
  Ort::Session session(environment, classifier_resnet18_dy18_data, classifier_resnet18_dy18_size, {});

  const Ort::AllocatorWithDefaultOptions allocator;
  std::vector<int64_t> shape = session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
  shape[0] = 1;
  Ort::Value image = Ort::Value::CreateTensor<float>(allocator, shape.data(), shape.size());
  const std::span pixels(image.GetTensorMutableData<float>(), image.GetTensorTypeAndShapeInfo().GetElementCount());
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i % 256) / 255;

  Ort::IoBinding binding(session);
  binding.BindInput(session.GetInputNames()[0].c_str(), image);
  binding.BindOutput(session.GetOutputNames()[0].c_str(), allocator.GetInfo());
  session.Run({}, binding);

  const std::vector<Ort::Value> outputs = binding.GetOutputValues();
  const size_t classes = outputs[0].GetTensorTypeAndShapeInfo().GetElementCount();
  for (const float score : std::span(outputs[0].GetTensorData<float>(), classes)) std::printf("%.7g\n", score);
}

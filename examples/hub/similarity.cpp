// Prints how close in meaning each sentence is to the first, from 1 (the same) down to about 0 (unrelated).

#include <onnxruntime_cxx_api.h>

#include <array>
#include <cctype>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <regex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

using Vocabulary = std::unordered_map<std::string, int64_t>;

Vocabulary read_vocabulary(const std::filesystem::path& path) {
  Vocabulary vocabulary;
  std::ifstream file(path);
  int64_t id = 0;
  for (std::string line; std::getline(file, line);) vocabulary.emplace(line, id++);
  return vocabulary;
}

/// Splits a word into the longest pieces that the vocabulary has.
std::vector<int64_t> pieces_of(const std::string& word, const Vocabulary& vocabulary) {
  std::vector<int64_t> ids;
  for (size_t start = 0; start < word.size();) {
    const auto piece = [&](size_t length) { return (start > 0 ? "##" : "") + word.substr(start, length); };
    size_t length = word.size() - start;
    while (length > 0 && !vocabulary.contains(piece(length))) --length;
    if (length == 0) return {vocabulary.at("[UNK]")};
    ids.push_back(vocabulary.at(piece(length)));
    start += length;
  }
  return ids;
}

/// Enough for plain English. Other text needs a full tokenizer.
std::vector<int64_t> tokenize(std::string sentence, const Vocabulary& vocabulary) {
  for (char& letter : sentence) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  std::vector<int64_t> ids{vocabulary.at("[CLS]")};
  const std::regex word(R"([a-z0-9]+|\S)");
  for (std::sregex_iterator match(sentence.begin(), sentence.end(), word), end; match != end; ++match) {
    for (const int64_t id : pieces_of(match->str(), vocabulary)) ids.push_back(id);
  }
  ids.push_back(vocabulary.at("[SEP]"));
  return ids;
}

/// The sum of the vectors of the tokens.
std::vector<float> embed(Ort::Session& session, std::vector<int64_t> ids) {
  const std::array<int64_t, 2> shape{1, static_cast<int64_t>(ids.size())};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto tensor = [&](std::vector<int64_t>& values) {
    return Ort::Value::CreateTensor(memory, values.data(), values.size(), shape.data(), shape.size());
  };
  std::vector<int64_t> mask(ids.size(), 1);
  std::vector<int64_t> types(ids.size(), 0);
  const std::array inputs{tensor(ids), tensor(mask), tensor(types)};
  const std::array input_names{"input_ids", "attention_mask", "token_type_ids"};
  const char* output_name = "last_hidden_state";
  const auto outputs = session.Run({}, input_names.data(), inputs.data(), inputs.size(), &output_name, 1);

  const std::span states(outputs[0].GetTensorData<float>(), outputs[0].GetTensorTypeAndShapeInfo().GetElementCount());
  std::vector<float> sum(states.size() / ids.size());
  for (size_t i = 0; i < states.size(); ++i) sum[i % sum.size()] += states[i];
  return sum;
}

double dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::fputs("usage: similarity SENTENCE OTHER_SENTENCE...\n", stderr);
    return 2;
  }
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "model";
  const Vocabulary vocabulary = read_vocabulary(folder / "vocab.txt");
  const Ort::Env environment;
  Ort::Session session(environment, (folder / "onnx/model.onnx").c_str(), {});

  const std::vector<float> first = embed(session, tokenize(argv[1], vocabulary));
  for (const char* sentence : std::span(argv + 2, argv + argc)) {
    const std::vector<float> other = embed(session, tokenize(sentence, vocabulary));
    std::printf("%.3f %s\n", dot(first, other) / std::sqrt(dot(first, first) * dot(other, other)), sentence);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

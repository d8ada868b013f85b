#include "runtime/user_data.h"

#include <zip.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "io/load.h"
#include "runtime/npy.h"
#include "runtime/ports.h"
#include "runtime/tensors.h"
#include "support/error.h"

namespace onnxmill::runtime {
namespace {

/// A few kilobytes can unpack to any size.
constexpr uint64_t kMaxArrayBytes = uint64_t{1} << 31U;

class Archive {
 public:
  explicit Archive(const std::filesystem::path& path) {
    int code = 0;
    archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
    if (archive_) return;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    throw ModelError("{}", cause);
  }

  std::optional<Datum> array(const std::string& name) const {
    const zip_int64_t index = zip_name_locate(archive_.get(), (name + ".npy").c_str(), 0);
    if (index < 0) return std::nullopt;
    try {
      return parse_npy(contents(index));
    } catch (const ModelError& error) {
      throw ModelError(R"(array "{}": {})", name, error.what());
    }
  }

 private:
  std::string contents(zip_uint64_t index) const {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive_.get(), index, 0),
                                                                  zip_fclose);
    if (!file) throw ModelError("{}", zip_strerror(archive_.get()));
    zip_stat_t entry;
    if (zip_stat_index(archive_.get(), index, 0, &entry) != 0) throw ModelError("{}", zip_strerror(archive_.get()));
    if (entry.size > kMaxArrayBytes) throw ModelError("it unpacks to {} bytes, but the limit is 2 GiB", entry.size);
    std::string bytes;
    std::string chunk(size_t{1} << 16U, '\0');
    while (const zip_int64_t count = zip_fread(file.get(), chunk.data(), chunk.size())) {
      if (count < 0) throw ModelError("{}", zip_file_strerror(file.get()));
      bytes.append(chunk, 0, count);
      if (bytes.size() > entry.size)
        throw ModelError("it unpacks to more than the {} bytes that it states", entry.size);
    }
    return bytes;
  }

  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
};

Data read_archive(const std::filesystem::path& path, const Graph& graph) {
  const Archive archive(path);
  Data data;
  for (const Port& input : graph.inputs()) {
    if (auto array = archive.array(input.value->name)) data[input.value->name] = std::move(*array);
  }
  // These are the names that `numpy.savez` gives to arrays that were passed without one.
  const Ports required = required_inputs(graph);
  for (size_t i = 0; i < required.size(); ++i) {
    if (auto array = archive.array(fmt::format("arr_{}", i))) data.emplace(required[i]->value->name, std::move(*array));
  }
  return data;
}

/// Tensors go by their names if all of them name an input, and otherwise by position.
Data read_tensors(const std::vector<std::filesystem::path>& files, const Graph& graph) {
  std::vector<Tensor> tensors;
  Data by_name;
  for (const auto& file : files) {
    const Tensor& tensor = tensors.emplace_back(load_tensor(file));
    const auto is_named = [&](const Port& input) { return input.value->name == tensor.notes().name; };
    if (std::ranges::any_of(graph.inputs(), is_named)) by_name[tensor.notes().name] = to_datum(tensor);
  }
  const Ports required = required_inputs(graph);
  if (by_name.size() == tensors.size() || required.size() != tensors.size()) return by_name;
  Data by_position;
  for (size_t i = 0; i < required.size(); ++i) by_position[required[i]->value->name] = to_datum(tensors[i]);
  return by_position;
}

bool fits(const Datum& datum, const Type& type) {
  if (datum.element != type.element) return false;
  return !type.shape || std::ranges::equal(*type.shape, datum.dims, [](const Extent& extent, int64_t size) {
    return !is_fixed(extent) || *extent.number() == size;
  });
}

Data read_files(const DataSet& set, const Graph& graph) {
  const bool is_archive = !set.files.empty() && set.files.front() == set.path;
  try {
    std::error_code ignored;
    if (is_archive && std::filesystem::is_directory(set.path, ignored))
      throw ModelError("the folder holds no inputs for this model");
    return is_archive ? read_archive(set.path, graph) : read_tensors(set.files, graph);
  } catch (const ModelError& error) {
    throw ModelError("cannot read the verification data in {}: {}", set.path.string(), error.what());
  }
}

const Type& tensor_type(const Port& input) {
  const Type& type = input.declaration.type;
  return type.kind == Type::Kind::Optional && type.inner ? *type.inner : type;
}

}  // namespace

std::expected<Data, std::string> read_inputs(const DataSet& set, const Graph& graph) {
  const std::string label = set.path.filename().string();
  // Files for other kinds of input hold other messages, which would be misread as tensors.
  for (const Port& input : graph.inputs()) {
    if (tensor_type(input).kind != Type::Kind::Tensor) {
      return std::unexpected(
          fmt::format(R"({} cannot give input "{}", which is not a tensor)", label, input.value->name));
    }
  }
  Data data = read_files(set, graph);
  for (const Port& input : graph.inputs()) {
    const std::string& name = input.value->name;
    const auto found = data.find(name);
    if (found == data.end()) {
      if (input.value->initializer() || input.declaration.type.kind == Type::Kind::Optional) continue;
      return std::unexpected(fmt::format(R"({} has nothing for input "{}")", label, name));
    }
    // NumPy's default types are the widest ones, whatever the model takes.
    Datum& datum = found->second;
    const Type& type = tensor_type(input);
    if (is_floating(type.element) || !is_floating(datum.element)) datum = converted(std::move(datum), type.element);
    if (!fits(datum, type)) {
      return std::unexpected(
          fmt::format(R"({} has {} for input "{}", which is {})", label, describe(datum), name, to_string(type)));
    }
  }
  return data;
}

void write_inputs(const Data& inputs, const std::filesystem::path& path) {
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                                                         zip_discard);
  if (!archive) throw ModelError("cannot write {}: {}", path.string(), last_system_error());
  const auto fail = [&] { throw ModelError("cannot write {}: {}", path.string(), zip_strerror(archive.get())); };
  std::deque<std::string> arrays;  // They are read when the archive is closed.
  for (const auto& [name, datum] : inputs) {
    if (datum.kind != Datum::Kind::Tensor) continue;
    const std::string& array = arrays.emplace_back(format_npy(datum));
    zip_source_t* source = zip_source_buffer(archive.get(), array.data(), array.size(), 0);
    if (source && zip_file_add(archive.get(), (name + ".npy").c_str(), source, ZIP_FL_ENC_GUESS) >= 0) continue;
    zip_source_free(source);
    fail();
  }
  if (zip_close(archive.get()) != 0) fail();
  std::ignore = archive.release();
}

}  // namespace onnxmill::runtime

// What the package needs of the engine. Python never handles a row.

#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <future>
#include <mutex>

#include "base/error.h"
#include "cluster/worker.h"
#include "engine/session.h"
#include "formats/arrow/c_streams.h"
#include "sql/parser.h"

namespace nb = nanobind;

namespace tallystick {
namespace {

using Values = std::vector<std::pair<std::string, std::string>>;

constexpr const char* kCapsuleName = "arrow_array_stream";

/// A message may quote bytes that are no text.
nb::object to_text(std::string_view bytes) {
  return nb::steal(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

/// Runs `work` on another thread without the GIL, so that this one can hear of Ctrl-C.
void run_interruptibly(QueryMonitor& monitor, const std::function<void()>& work) {
  std::future<void> running = std::async(std::launch::async, work);
  const auto has_ended = [&] {
    const nb::gil_scoped_release released;
    return running.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!has_ended()) {
    if (!monitor.cancelled && PyErr_CheckSignals() != 0) monitor.cancelled = true;
  }
  if (monitor.cancelled) throw nb::python_error();
  try {
    running.get();
  } catch (const std::exception& thrown) {
    throw as_error(thrown);
  }
}

/// What the last statement of a script has written.
struct Answer final : Output {
  void write(std::string_view more) override { bytes->append(more); }

  [[nodiscard]] nb::capsule stream() const {
    auto stream = std::make_unique<ArrowArrayStream>();
    export_stream(bytes, *stream);
    return {stream.release(), kCapsuleName, [](void* own) noexcept {
              const std::unique_ptr<ArrowArrayStream> left(static_cast<ArrowArrayStream*>(own));
              if (left->release != nullptr) left->release(left.get());
            }};
  }

  std::shared_ptr<std::string> bytes = std::make_shared<std::string>();
  bool has_own_format = false;
};

class Connection {
 public:
  Connection(const std::string& path, const Values& values) {
    Settings settings;
    Parameters parameters;
    for (const auto& [name, value] : values) assign(name, value, settings, parameters);
    const nb::gil_scoped_release released;
    database_ = std::make_unique<Database>(*files_, Location{path}, settings);
    session_ = std::make_unique<Session>(*database_, settings, parameters);
  }

  Answer execute(const std::string& script, const Values& values, const nb::dict& streams,
                 nb::list warnings) {
    Occasion occasion{values};
    for (const auto [name, capsule] : streams) {
      void* stream = PyCapsule_GetPointer(capsule.ptr(), kCapsuleName);
      if (stream == nullptr) throw nb::python_error();
      std::shared_ptr<Source> source = [&] {
        const nb::gil_scoped_release released;
        return make_stream_source(*static_cast<ArrowArrayStream*>(stream));
      }();
      occasion.external_tables.push_back(
          {nb::cast<std::string>(name),
           [source = std::move(source)](QueryContext&) { return source; }});
    }
    QueryMonitor monitor;
    monitor.warn = [&](std::string_view message) {
      const nb::gil_scoped_acquire held;
      warnings.append(to_text(message));
    };
    Answer answer;
    run_interruptibly(monitor, [&] { run(script, occasion, monitor, answer); });
    return answer;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    session_.reset();
    database_.reset();
  }

 private:
  void run(const std::string& script, const Occasion& occasion, QueryMonitor& monitor,
           Answer& answer) {
    const std::scoped_lock lock(mutex_);
    if (!session_) fail(ErrorCode::kBadArguments, "The connection is closed.");
    sql::Parser parser(script);
    while (const std::optional<sql::Statement> statement = parser.next()) {
      answer.bytes->clear();
      answer.has_own_format = !statement->format.empty();
      monitor.result_rows = 0;
      session_->execute(*statement, "ArrowStream", answer, monitor, {}, occasion);
    }
  }

  std::unique_ptr<FileSystem> files_ = make_local_file_system();
  std::mutex mutex_;
  std::unique_ptr<Database> database_;
  std::unique_ptr<Session> session_;
};

/// One task of a Worker, and how it has ended.
struct Task {
  void run(Worker& worker, const nb::bytes& job, std::size_t fragment,
           const std::vector<nb::object>& inputs, std::size_t partitions,
           const nb::callable& give) {
    // The caller's memoryviews keep the bytes where they are.
    std::vector<std::string_view> views;
    for (const nb::object& input : inputs) {
      Py_buffer buffer;
      if (PyObject_GetBuffer(input.ptr(), &buffer, PyBUF_SIMPLE) != 0) throw nb::python_error();
      views.emplace_back(static_cast<const char*>(buffer.buf), buffer.len);
      PyBuffer_Release(&buffer);
    }
    const Worker::Task task{{job.c_str(), job.size()}, fragment, views, partitions};
    try {
      const nb::gil_scoped_release released;
      worker.run(task, monitor, [&](std::string_view bytes) {
        const nb::gil_scoped_acquire held;
        give(nb::steal(PyMemoryView_FromMemory(const_cast<char*>(bytes.data()), std::ssize(bytes),
                                               PyBUF_READ)));
      });
    } catch (const nb::python_error&) {
      throw;
    } catch (const std::exception& thrown) {
      is_misfit = dynamic_cast<const TypeWidened*>(&thrown) != nullptr;
      throw as_error(thrown);
    }
  }

  QueryMonitor monitor;
  bool is_misfit = false;
};

void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object type = nb::module_::import_("tallystick").attr("Error");
    PyErr_SetObject(type.ptr(), type(to_text(error.what()), static_cast<int>(error.code())).ptr());
  }
}

}  // namespace
}  // namespace tallystick

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it so.
NB_MODULE(_engine, module) {
  using tallystick::Answer;
  using tallystick::Connection;
  using tallystick::Task;

  // A connection may stay open until the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(tallystick::translate);
  nb::class_<Answer>(module, "Answer")
      .def_ro("has_own_format", &Answer::has_own_format)
      .def("__len__", [](const Answer& answer) { return answer.bytes->size(); })
      .def("__bytes__",
           [](const Answer& answer) {
             return nb::bytes(answer.bytes->data(), answer.bytes->size());
           })
      .def("stream", &Answer::stream);
  nb::class_<Connection>(module, "Connection")
      .def(nb::init<const std::string&, const tallystick::Values&>())
      .def("execute", &Connection::execute)
      .def("close", &Connection::close, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<tallystick::Worker>(module, "Worker").def(nb::init<std::size_t, std::uint64_t>());
  nb::class_<Task>(module, "Task")
      .def(nb::init<>())
      .def_ro("is_misfit", &Task::is_misfit)
      .def("run", &Task::run)
      .def("cancel", [](Task& task) { task.monitor.cancelled = true; })
      .def("amounts", [](const Task& task) {
        return std::pair(task.monitor.rows_read.load(), task.monitor.bytes_read.load());
      });
}

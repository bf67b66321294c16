#include "site.hpp"

#include <support/json.hpp>

#include <davit/testing/node_builder.hpp>

namespace davit::testing {
namespace {

template <class T>
T needed_by_site(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

json::Value value_of_reply(Result<json::Document> reply) {
  const auto document = needed_by_site(std::move(reply));
  return document.root().to_value();
}

}  // namespace

Site::Site(EventLoop& loop, Project& project)
    : proxy(loop), loop_(&loop), project_(&project), client_(kubernetes.client(loop.context())) {
  apply_manifests(kubernetes, {"rbac"});
}

void Site::start_manager(std::string_view sections, const std::vector<std::string>& flags) {
  const auto config = project_->bed().config().value();
  const auto seed = project_->bed().seed();
  const auto cloud_conf = fmt::format(
      "[Global]\nauth-url={}\nuser-id={}\npassword=\"{}\"\ntenant-id={}\nregion={}\n{}\n",
      proxy.redirect(config.auth_url), seed["user"].text(),
      std::get<openstack::PasswordAuth>(config.auth).password.reveal(), seed["project"].text(),
      config.region, sections);
  command_ = davit_command({"manager", "--cloud-provider=openstack", "--secure-port=0",
                            "--leader-elect=false",
                            "--cloud-config=" + files_.write("cloud.conf", cloud_conf).string(),
                            "--kubeconfig=" + account_kubeconfig(kubernetes, files_).string()});
  command_.command.insert(command_.command.end(), flags.begin(), flags.end());
  replace_manager();
}

void Site::replace_manager() {
  earlier_log_ = log();
  manager_.emplace(command_);
}

std::string Site::log() const { return earlier_log_ + (manager_ ? manager_->output() : ""); }

json::Value Site::get(const kube::Resource& resource, const kube::ObjectKey& key) {
  auto reply = loop_->run(client_.get({resource, key}));
  if (!reply && reply.error().code == Code::not_found) return nullptr;
  return value_of_reply(std::move(reply));
}

json::Value Site::create(const kube::Resource& resource, const json::Object& object) {
  const auto document = json::Document::parse(json::write(object)).value();
  const auto key = kube::ObjectMeta::from_json(document.root()["metadata"]).key();
  return value_of_reply(loop_->run(client_.create({resource, key}, object)));
}

void Site::patch(const kube::Target& target, std::string_view merge_patch) {
  needed_by_site(loop_->run(client_.merge_patch(target, parse_object(merge_patch))));
}

void Site::drop_finalizers(const kube::Target& target) {
  auto reply =
      loop_->run(client_.merge_patch(target, parse_object(R"({"metadata":{"finalizers":null}})")));
  if (reply || reply.error().code != Code::not_found) needed_by_site(std::move(reply));
}

void Site::remove(const kube::Resource& resource, const kube::ObjectKey& key) {
  needed_by_site(loop_->run(client_.remove({resource, key}, {})));
}

std::vector<std::string> Site::events(const kube::ObjectKey& key) {
  std::vector<std::string> lines;
  const auto note = [&](json::View event) {
    lines.push_back(fmt::format("{} {}: {}", event["type"].text(), event["reason"].text(),
                                event["message"].text()));
    return ok();
  };
  needed_by_site(loop_->run(
      client_.list({"", "v1", "events", "Event", true},
                   {.ns = key.ns, .field_selector = "involvedObject.name=" + key.name}, note)));
  return lines;
}

kube::Node node_on(const json::Value& port, std::string name) {
  NodeBuilder node(std::move(name));
  node.ready().provider_id("openstack:///" + text_at(port, "device_id"));
  for (const auto& fixed : port.at("fixed_ips").as_array()) {
    node.address("InternalIP", text_at(fixed, "ip_address"));
  }
  return node.build();
}

}  // namespace davit::testing
